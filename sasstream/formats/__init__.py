"""Readers and writers: bytes to batches, curves and settings, and results to files."""
