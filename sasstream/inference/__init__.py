"""From observations to a size distribution with a band. No sockets, files, threads or clocks."""
