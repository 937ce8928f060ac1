"""Runs by name, with their journals: the code shared by the daemon, replay and Monitor."""
