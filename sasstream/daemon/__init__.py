"""The process: threads, clocks, signals, metrics and HTTP."""
