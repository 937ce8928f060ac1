"""The settings, one file a table."""
