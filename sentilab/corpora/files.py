"""Reading of a user's file, directory or DataFrame into a table."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import IO, TypeAlias
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd
from python_calamine import CalamineError

from sentilab._utils.types import PathName
from sentilab.corpora import limits
from sentilab.corpora.decoding import decode_text, detect_encoding, get_unicode_encoding, is_unicode
from sentilab.corpora.delimited import read_delimited
from sentilab.corpora.headers import HeaderHints, detect_layout, sample_rows
from sentilab.corpora.tables import Notes, Table, format_rows
from sentilab.corpora.typed_formats import check_xlsx_size, read_json, read_parquet, read_workbook
from sentilab.errors import InputError

TableSource: TypeAlias = PathName | pd.DataFrame

RUNS_DIRECTORY = "sentilab-runs"  # identifies a study's output directory

_GZIP, _ZIP, _XLS, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_XLSX_MEMBER = "xl/workbook.xml"
_SYSTEM_FILE = re.compile(r"\.|__MACOSX$|__pycache__$|Thumbs\.db$|desktop\.ini$")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_PREFIX = re.compile(rb'\s*(\[\s*)?\{\s*"')
_UNSUPPORTED_SUFFIXES = {
    "OpenDocument": (".ods", ".odt"),
    "Excel binary workbook": (".xlsb",),
    "Apple Numbers": (".numbers",),
    "Word": (".doc", ".docx", ".rtf"),
    "pickle": (".pkl", ".pickle", ".joblib"),
    "NumPy": (".npy", ".npz"),
    "Arrow": (".arrow", ".feather"),
    "HDF5": (".h5", ".hdf5"),
    "R data": (".rds", ".rda", ".rdata"),
    "SPSS": (".sav",),
    "Stata": (".dta",),
    "SAS": (".sas7bdat",),
    "YAML": (".yaml", ".yml"),
    "tar archive": (".tar", ".tgz"),
}
_UNSUPPORTED_PREFIXES = {
    "ARFF": rb"(%.*\n|\s)*+@relation\s",
    "fastText, with no separator after the labels": rb"__label__[^\s,;|]+ +[^\s,;|]",
    "XML": rb"\s*<\?xml\s",
    "HTML": rb"\s*<(!doctype html|html|table)[\s>]",
}
# Raised by the libraries for a corrupt, encrypted or inaccessible file.
_READ_ERRORS = (
    *(ValueError, LookupError, OSError, EOFError, RuntimeError),
    *(BadZipFile, zlib.error, ParseError, CalamineError),
)


@dataclass(frozen=True)
class ReadOptions:
    """Options for a text file. An option that is None is detected."""

    encoding: str | None = None
    separator: str | None = None
    prefer_unicode: bool = False  # ``encoding`` is another file's: ignore it if this is Unicode


def get_source_name(source: TableSource) -> str | None:
    """The name of a file or directory, or None for a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return None
    path = Path(source).expanduser()
    return path.resolve().name if path.is_dir() else path.name


@contextmanager
def prefix_errors(name: str | None) -> Iterator[None]:
    """Add the file name, if there is one, to any ``InputError``."""
    try:
        yield
    except InputError as error:
        if name is None:
            raise
        raise InputError(f"Cannot read {name}: {error}") from error


def read_table(source: TableSource, options: ReadOptions, hints: HeaderHints) -> Table:
    """Return a table that is within the limits and has at least one row."""
    if isinstance(source, pd.DataFrame):
        return _convert_frame(source, hints)
    path = Path(source).expanduser()
    try:
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        if path.is_dir():
            return _read_directory(path, options)
        return _parse_content(*_decompress_file(path), options, hints)
    except _READ_ERRORS as error:
        raise InputError(str(error).partition("\n")[0]) from error


def _convert_frame(frame: pd.DataFrame, hints: HeaderHints) -> Table:
    """A frame whose columns are only numbered may have a header among its rows."""
    if frame.empty:
        raise InputError("There are no rows.")
    if not all(isinstance(name, int) for name in frame.columns):
        return Table.from_frame(frame)
    limits.check_limit(frame.shape[1], limits.MAX_COLUMNS, "columns")
    layout = detect_layout(sample_rows(format_rows(frame)), hints)
    body = Table.from_frame(frame.iloc[layout.header_row :].reset_index(drop=True)).frame
    return Table(body.set_axis(body.index + layout.header_row), layout.headings, layout.notes)


def _decompress_file(path: Path) -> tuple[PurePath, bytes]:
    """The name and content of the file or, for gzip and zip, of the file inside."""
    _reject_unsupported_suffix(path)
    limits.check_byte_count(path.stat().st_size)
    with path.open("rb") as file:
        if file.peek().startswith(_GZIP):
            with gzip.open(file) as stream:
                return PurePath(path.name.lower().removesuffix(".gz")), _read_bounded(stream)
        if file.peek().startswith(_ZIP):
            with ZipFile(file) as archive:
                if _XLSX_MEMBER not in archive.namelist():
                    with archive.open(name := _get_only_member(archive)) as member:
                        return PurePath(name), _read_bounded(member)
            file.seek(0)
        return path, _read_bounded(file)


def _read_bounded(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(1 << 22):
        content.write(chunk)
        limits.check_byte_count(content.tell())
    return content.getvalue()


def _get_only_member(archive: ZipFile) -> str:
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    names = [name for name in names if not any(map(_SYSTEM_FILE.match, PurePath(name).parts))]
    if len(names) != 1:
        raise InputError(
            f"This is a zip of {len(names):,} files. Extract it, and pass one table or a directory."
        )
    return names[0]


def _parse_content(
    name: PurePath, content: bytes, options: ReadOptions, hints: HeaderHints
) -> Table:
    """Select the parser by signature, since a suffix can be wrong, as for a CSV saved as .xls."""
    _reject_unsupported_suffix(name)
    if content.startswith(_PARQUET):
        return _convert_frame(read_parquet(content), hints)
    if content.startswith(_ZIP):
        with ZipFile(io.BytesIO(content)) as archive:
            if _XLSX_MEMBER not in archive.namelist():
                raise InputError("The archive contains a zip. Extract it first.")
            check_xlsx_size(archive)
    if content.startswith((_ZIP, _XLS)):
        sheet, choices = read_workbook(content)
        table = _convert_frame(sheet, hints)
        table.notes.choices += choices
        return table
    if name.suffix.lower() in (".xlsx", ".parquet"):
        raise InputError(f"This is not a valid {name.suffix} file.")

    if options.prefer_unicode and (b"\0" in content or get_unicode_encoding(content)):
        options = replace(options, encoding=None)
    encoding = options.encoding or detect_encoding(content)
    content = decode_text(content, encoding).encode()  # as a str, it can be four times as large
    table = _parse_text(name, content, options.separator, hints)
    _note_encoding(encoding, options, table.notes)
    return table


def _parse_text(name: PurePath, content: bytes, option: str | None, hints: HeaderHints) -> Table:
    separator = "\t" if option in ("\\t", "tab") else option
    if separator and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"The separator must be one character or 'tab', not {option!r}.")
    if name.suffix.lower() in _JSON_SUFFIXES or (_JSON_PREFIX.match(content) and not separator):
        return _convert_frame(read_json(content), hints)
    for format_name, pattern in _UNSUPPORTED_PREFIXES.items():
        if not separator and re.match(pattern, content[:50_000], re.IGNORECASE):
            raise _build_format_error(format_name)
    return read_delimited(content, separator, hints)


def _reject_unsupported_suffix(name: PurePath) -> None:
    for format_name, suffixes in _UNSUPPORTED_SUFFIXES.items():
        if name.suffix.lower() in suffixes:
            raise _build_format_error(format_name)


def _build_format_error(format_name: str) -> InputError:
    return InputError(f"Unsupported format: {format_name}. Save the table as CSV.")


def _note_encoding(encoding: str, options: ReadOptions, notes: Notes) -> None:
    if is_unicode(encoding):
        return
    if options.encoding:
        notes.choices.append(f"Read as {encoding}.")
    else:
        notes.warnings.append(
            f"Not Unicode, and read as {encoding}. If texts look garbled, set the encoding option."
        )


def _read_directory(directory: Path, options: ReadOptions) -> Table:
    """Read one subdirectory per class, with one file per text."""
    notes = Notes()
    paths = _list_text_files(directory, notes)
    contents = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}
    encodings = {name: get_unicode_encoding(content) for name, content in contents.items()}

    # One short file is too little evidence, so all that are not Unicode share one encoding.
    shared_encoding = "utf-8"
    if others := [name for name in contents if not encodings[name]]:
        with prefix_errors(others[0]):
            sample = b"\n\n".join(map(contents.__getitem__, others))  # keeps UTF-16 aligned
            shared_encoding = options.encoding or detect_encoding(sample)
    rows = []
    for name, content in contents.items():
        with prefix_errors(name):
            text = decode_text(content, encodings[name] or shared_encoding)
        rows.append((text, name.partition("/")[0]))
    _note_encoding(shared_encoding, options, notes)
    index = pd.Index(list(contents), object, name="file")
    return Table(pd.DataFrame(rows, index, dtype=object), ["text", "label"], notes)


def _list_text_files(directory: Path, notes: Notes) -> list[Path]:
    outputs = {path.parent for path in directory.glob(f"*/{RUNS_DIRECTORY}")}
    ignored = {*outputs, directory / RUNS_DIRECTORY}
    notes.choices += [f"Ignored a study's output in {path.name}." for path in sorted(outputs)]
    files, byte_count = [], 0
    for path in directory.glob("*/*"):
        parent = path.parent
        if parent in ignored or _SYSTEM_FILE.match(path.name) or _SYSTEM_FILE.match(parent.name):
            continue
        if path.is_file():
            files.append(path)
            byte_count += path.stat().st_size
            limits.check_limit(len(files), limits.MAX_ROWS, "files")
            limits.check_byte_count(byte_count)
        elif path.is_dir() and not any(path.rglob(RUNS_DIRECTORY)):
            raise InputError(
                f"{parent.name}/{path.name} is a nested directory. "
                "Pass the directory that has one subdirectory of text files per class."
            )
    if not files:
        raise InputError("Expected one subdirectory of text files per class.")
    return sorted(files)
