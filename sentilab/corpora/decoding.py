"""Decoding of a user's bytes."""

import codecs
import io

import chardet

from sentilab.errors import InputError

_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("iso8859-1", "iso8859-2", "koi8-r"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
)


def detect_encoding(content: bytes) -> str:
    sample = content
    if b"\0" not in content:  # UTF-16 cannot be split at newline bytes
        # chardet scores only the first 16 KB, so lines of pure ASCII are omitted.
        lines = io.BytesIO(content)
        sample = lines.readline()
        if not content.isascii():
            sample += b"".join(line for line in lines if not line.isascii())
    result = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=_CANDIDATES,
        prefer_superset=True,
        compat_names=False,
    )
    if result["encoding"] is None and result["mime_type"] != "application/octet-stream":
        raise InputError(f"Unsupported format: {result['mime_type']}.")
    encoding = result["encoding"] or "utf-8"
    # chardet reports a legacy encoding for UTF-8 with one invalid byte, garbling every other line.
    return encoding if is_unicode(encoding) or not _is_mostly_utf8(sample) else "utf-8"


def _is_mostly_utf8(content: bytes) -> bool:
    text = content.decode("utf-8", "ignore")
    multibyte_count = len(text) - len(text.encode("ascii", "ignore"))
    invalid_count = len(content) - len(text.encode())
    return multibyte_count >= invalid_count


def is_unicode(encoding: str) -> bool:
    return codecs.lookup(encoding).name.startswith("utf")


def get_unicode_encoding(content: bytes) -> str | None:
    """The encoding of UTF-16 with a byte-order mark, or of valid UTF-8. Otherwise None."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-32" if content.startswith(codecs.BOM_UTF32_LE) else "utf-16"
    try:
        content.decode()
    except UnicodeDecodeError:
        return None
    return None if b"\0" in content else "utf-8"


def decode_text(content: bytes, encoding: str) -> str:
    """Decode strictly, and remove any byte-order mark."""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Use a Python codec name.") from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line_number} is not valid {encoding}. Correct it, or set the encoding option."
        ) from error
