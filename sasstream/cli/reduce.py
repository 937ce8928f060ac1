"""`sasstream reduce`."""

from sasstream.cli.options import DEFAULT_CONTROL, ConfigFile, Control


def reduce(config: ConfigFile = None, control: Control = DEFAULT_CONTROL) -> None:
    """Bin a share of the Kafka stream, and send the daemon the counts.

    Start as many as needed, with the daemon's config. Any of them may be killed at any time.
    """
    import logging
    import signal
    import sys
    from math import inf
    from threading import Event

    from sasstream import Client
    from sasstream.engine.reduce import Worker
    from sasstream.formats.config_file import load_config

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    (log := logging.getLogger("sasstream")).setLevel(logging.INFO)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))  # it leaves the group on the way out
    with Client(control, timeout=inf) as client:
        worker = Worker(load_config(config), client, control, lambda e: log.warning("%r", str(e)))
        worker.run(Event())
