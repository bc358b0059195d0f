"""Size limits for a user's table."""

from sentilab.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 16_384
MAX_ROW_LENGTH = 10_000_000  # characters
MAX_CELLS = 50_000_000  # where a small file can expand into a large table of empty cells
MAX_JSON_OBJECTS = 10_000_000  # in an array, nested objects included
MAX_CLASSES = 100
MAX_LABEL_LENGTH = 200  # characters; a NumPy string array pads every label to the longest


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"Too many {unit}: the limit is {limit:,}.")


def check_byte_count(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputError(f"Too large: the limit is {MAX_BYTES / 1e6:.0f} MB, uncompressed.")


def check_shape(row_count: int, column_count: int) -> None:
    check_limit(row_count, MAX_ROWS, "rows")
    check_limit(column_count, MAX_COLUMNS, "columns")
