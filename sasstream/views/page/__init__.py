"""The live page and the report: one HTML document, with its scripts and styles beside it."""
