"""How far an input has been read."""

from typing import NamedTuple


class Bookmark(NamedTuple):
    """Saved in one transaction with a batch, so that a restart neither skips nor repeats it."""

    key: str
    version: int  # of two bookmarks with one key, the higher holds
    value: str
