"""Printing to a console that may lack a user's script."""

import sys


def say(*lines: str) -> None:
    """Print the lines, with an escape in place of any character that the console cannot take."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding), flush=True)
