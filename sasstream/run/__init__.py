"""One run's state and its stop rule. No sockets, files, threads or clocks."""
