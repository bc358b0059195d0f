"""What an evaluation lets a method see of the test rows."""

from dataclasses import dataclass
from itertools import compress

PUBLISHED, LEAK_FREE = "as-published", "leak-free"


@dataclass(frozen=True)
class Protocol:
    """The ways in which the test rows leak. The name is only for tables."""

    name: str
    fits_on_test: bool = False  # vocabulary, IDF, term counts, scaler and projection see all rows
    tunes_on_test: bool = False  # a search's fitness is the test score
    splits_copies: bool = False  # copies and near-copies of a text may fall on both sides

    @property
    def leaks(self) -> tuple[bool, bool, bool]:
        return self.fits_on_test, self.tunes_on_test, self.splits_copies

    @property
    def leak_names(self) -> str:
        """The enabled flags, such as ``fits_on_test+splits_copies``, or ``no_leak``."""
        flags = compress(("fits_on_test", "tunes_on_test", "splits_copies"), self.leaks)
        return "+".join(flags) or "no_leak"


NO_LEAK = Protocol(LEAK_FREE)
EVERY_LEAK = Protocol(PUBLISHED, fits_on_test=True, tunes_on_test=True, splits_copies=True)
