"""Samples with a known answer."""
