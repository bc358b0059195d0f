"""Getting one file from its address."""

from pathlib import Path

import pooch
import requests

from sentilab.errors import InputError

RETRIES = 2
TIMEOUT = 30  # seconds of silence from the server


def download(url: str, checksum: str, path: Path) -> None:
    """The file appears at ``path`` only once it is whole and its checksum is right."""
    fetcher = pooch.Pooch(
        path.parent,
        base_url="",
        registry={path.name: checksum},
        urls={path.name: url},
        retry_if_failed=RETRIES,
    )
    try:
        fetcher.fetch(path.name, downloader=_receive)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not download {path.name} ({_cause(error)}). "
            f"Get it from {url} and put it in {path.parent}."
        ) from error


def _receive(url: str, temporary: str, fetcher: pooch.Pooch) -> None:
    # pooch makes this file for its owner's eyes only. Made anew, it follows the umask.
    Path(temporary).unlink()
    pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT)(url, temporary, fetcher)


def _cause(error: Exception) -> str:
    match error:
        case requests.HTTPError(response=requests.Response() as response):
            return f"the server answered HTTP {response.status_code} {response.reason}"
        case requests.Timeout():
            return f"the server was silent for {TIMEOUT} s"
        case requests.exceptions.SSLError():
            return "no secure connection could be made"
        case requests.RequestException():
            return "the connection failed"
        case ValueError():
            return "it failed its checksum"
        case _:
            return str(error)
