"""`sasstream demo`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

if TYPE_CHECKING:
    from sasstream.config.root import Config
    from sasstream.daemon.service import Daemon
    from sasstream.run.result import Decision
    from sasstream.simulation.beamline import Beamline
    from sasstream.transports.client import Client


class Sample(NamedTuple):
    name: str
    sizes: tuple[str, ...]
    rate: int  # events a second
    longest: int = 60  # seconds
    batch_rate: int = 5  # a second


FIRST = Sample("demo", ("lognormal:4:0.15:1", "lognormal:10:0.12:2"), 80_000, 15, 10)
# With --stay these follow in turn, each slow enough to be watched.
FURTHER = (
    Sample("two sizes", FIRST.sizes, 15_000),
    Sample("silica", ("lognormal:12:0.15",), 3000),
    Sample("three sizes", ("pattern3",), 20_000),
    Sample("broad latex", ("lognormal:7:0.35",), 1500),
)
MOST_SAMPLES = 200  # so that a forgotten demo does not fill the disk
CHANGE_SECONDS = 3  # each of the two steps of a sample change
_BAR = 30


def demo(
    plot: Annotated[Path, typer.Option(help="Where to leave the picture.")] = Path(
        "sasstream-demo.png"
    ),
    stay: Annotated[
        bool, typer.Option("--stay", help="Go on to further samples, for the page, until Ctrl-C.")
    ] = False,
) -> None:
    """Run the daemon and a simulated beamline, over real sockets, until the stop."""
    import signal
    from tempfile import TemporaryDirectory

    from sasstream import Client, Config

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder is removed
    with TemporaryDirectory() as folder:
        config = Config.parse(_settings(folder))
        with (
            _serving(config) as daemon,
            Client(daemon.sockets.addresses["control"], key="") as client,
        ):
            hint = "" if stay else " (--stay keeps it open)"
            print(f"The live page is at {daemon.web.url}{hint}", flush=True)
            _first(client, config, plot)
            if stay:
                with suppress(KeyboardInterrupt):
                    print(f"More samples follow at {daemon.web.url}, until Ctrl-C.", flush=True)
                    _further(client, config)
                    signal.pause()


def _first(client: "Client", config: "Config", plot: Path) -> None:
    from sasstream.run.result import Result
    from sasstream.views.plots import draw_result
    from sasstream.views.text import describe

    print("The sample: spheres of 4 and 10 nm. The first start compiles the solver.", flush=True)
    beamline, history, shown = _beamline(config, FIRST), [], float("inf")
    for now in _measure(client, beamline, FIRST, seed=1):
        history.append(now)
        if now.width and (now.width < 0.9 * shown or now.decision == "stop"):
            shown = now.width
            bar = "#" * min(round(_BAR * now.width / 0.5), _BAR)
            line = f"{now.events:>9,} events  width {now.width:.3f} {bar:<{_BAR}}"
            print(f"{line} {now.decision}", flush=True)
    client.end(FIRST.name)
    answer = client.result(FIRST.name)
    print(describe(answer))
    result = Result(**answer)
    assert result.r_nm is not None
    truth = beamline.simulator.truth().density(result.r_nm, config.model.resolution)
    draw_result(result, plot, history, truth)
    print(f"The picture is in {plot}", flush=True)


def _further(client: "Client", config: "Config") -> None:
    for number, sample in enumerate(islice(cycle(FURTHER), MOST_SAMPLES), 2):
        time.sleep(CHANGE_SECONDS)
        *_, last = _measure(client, _beamline(config, sample), sample, seed=number)
        print(f"{sample.name}: {last.reason} after {last.seconds:.0f} s", flush=True)
        time.sleep(CHANGE_SECONDS)
        client.end(sample.name)


def _beamline(config: "Config", sample: Sample) -> "Beamline":
    from sasstream.simulation.beamline import Beamline
    from sasstream.simulation.sizes import parse

    return Beamline(config, parse(sample.sizes), background=1e-4)


def _measure(
    client: "Client", beamline: "Beamline", sample: Sample, seed: int
) -> Iterator["Decision"]:
    """Count until the stop, with the decision after each batch."""
    from sasstream.run.result import Decision

    name, size = sample.name, sample.rate // sample.batch_rate
    metadata = {"simulated sizes": " + ".join(sample.sizes), "events a second": sample.rate}
    client.start(name, stop={"max_seconds": sample.longest}, metadata=metadata)
    for q_nm in beamline.batches(sample.rate * sample.longest, size, None, seed):
        due = time.monotonic() + size / sample.rate  # a slow fit is not made up for by a rush
        client.send_events(name, q_nm, seconds=size / sample.rate)
        yield (now := Decision(**client.result(name)))
        if now.decision == "stop":
            return
        time.sleep(max(due - time.monotonic(), 0))


def _settings(folder: str) -> dict[str, Any]:
    return {
        "bins": {"q_min": 0.1, "q_max": 3.0, "q_unit": "1/nm"},
        "instrument": {"acceptance": "ring", "q_smear": 0.0},
        "zmq": dict.fromkeys(("events", "control", "decisions"), "tcp://127.0.0.1:*"),
        "http": {"listen": "127.0.0.1:0"},
        "storage": {"directory": folder},
    }


@contextmanager
def _serving(config: "Config") -> Iterator["Daemon"]:
    from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

    from sasstream.daemon.service import Daemon

    daemon, ready = Daemon(config), Future[None]()

    def serve() -> None:
        with daemon:
            ready.set_result(None)
            daemon.run()

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(serve)
        try:
            wait([ready, served], return_when=FIRST_COMPLETED)
            if served.done():
                served.result()
            yield daemon
        finally:
            daemon.stop()
    served.result()
