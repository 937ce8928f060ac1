"""The [files] table."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from sasstream.config.section import ConfigPath, Section

Globs = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]


class Files(Section):
    """The watched folder, and how files form runs (also in `replay`)."""

    directory: ConfigPath | None = None
    """The folder to watch, with its sub-folders. Default: none."""
    include: Globs = ("*",)
    """Read only files whose name, or path below the folder, matches one of these patterns."""
    ignore: Globs = ()
    """Leave out files and sub-folders that match one of these patterns."""
    run_pattern: str | None = None
    """A regular expression, searched in the path below the folder. The group `run`, or else the
    first group or the whole match, names the run. Other files are named as usual."""
    cumulative: bool = False
    """Each file, and each rewrite of one, holds its run's totals so far."""
    quiet_seconds: float = Field(default=5.0, gt=0)
    """A file that has not changed for this long is taken to be finished."""

    @field_validator("run_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern
