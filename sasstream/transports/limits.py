"""Limits on a message, known to both ends."""

MAX_HEADER_BYTES = 2**20
MAX_ARRAY_BYTES = 2**27  # a 16M-pixel frame of 32-bit counts is half of this
# ZeroMQ drops the connection without a word, so it only steps in well past the stated limit.
MAX_FRAME_BYTES = 2**28
