"""The [files] table."""

from sasstream.config.section import ConfigPath, Section


class Files(Section):
    """The watched folder, and how files form runs (also in `replay`)."""

    directory: ConfigPath | None = None
    """The folder to watch, with its sub-folders. Default: none."""
