"""The parts of the stop rule: targets, guards, drift and the forecast."""
