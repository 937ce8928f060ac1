"""Scattering and binning arithmetic. No sockets, files, threads or clocks."""
