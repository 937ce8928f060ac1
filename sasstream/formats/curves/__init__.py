"""Reduced curves: their files, and the result of fitting one."""
