"""The command line. Commands import their machinery late, so that each starts fast."""
