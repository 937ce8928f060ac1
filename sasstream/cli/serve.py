"""`sasstream serve`."""

from sasstream.cli.options import ConfigFile


def serve(config: ConfigFile = None) -> None:
    """Run the daemon until SIGTERM or Ctrl-C."""
    import logging
    import os
    import signal
    import sys

    # Until the daemon is up there is nothing to save.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))

    from sasstream.daemon.service import Daemon
    from sasstream.formats.config_file import load_config

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sasstream").setLevel(logging.INFO)
    sys.setswitchinterval(0.001)  # so that a fit holds up input for at most this long
    with Daemon(load_config(config)) as daemon:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: daemon.stop())
        daemon.run()
    logging.shutdown()
    os._exit(0)  # all is on disk; a fit in mid-flight must neither delay nor crash the exit
