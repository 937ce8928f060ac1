"""`sasstream demo`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sasstream.config.root import Config
    from sasstream.daemon.service import Daemon

RUN = "demo"
SIZES = ["lognormal:4:0.15:1", "lognormal:10:0.12:2"]
BATCH = 1000
RATE = 20_000
MOST_EVENTS = 20 * RATE
_BAR = 30


def demo(
    plot: Annotated[Path, typer.Option(help="Where to leave the picture.")] = Path(
        "sasstream-demo.png"
    ),
    stay: Annotated[bool, typer.Option("--stay", help="Keep serving until Ctrl-C.")] = False,
) -> None:
    """Run the daemon and a simulated beamline, over real sockets, until the stop."""
    import signal
    from tempfile import TemporaryDirectory

    from sasstream import Client, Config
    from sasstream.run.result import Decision, Result
    from sasstream.simulation.beamline import Beamline
    from sasstream.simulation.sizes import parse
    from sasstream.views.plots import draw_result
    from sasstream.views.text import describe

    with TemporaryDirectory() as folder:
        config = Config.parse(_settings(folder))
        beamline = Beamline(config, parse(SIZES), background=1e-4)
        with _serving(config) as daemon, Client(daemon.sockets.addresses["control"]) as client:
            print(f"The daemon is at {daemon.web.url}", flush=True)
            print("The sample: spheres of 4 and 10 nm. The first start compiles the solver.")
            client.start(RUN)
            client.send_events(RUN, next(beamline.batches(BATCH, BATCH, None, 0)))
            history = [Decision(**client.result(RUN))]
            shown = float("inf")
            for q_nm in beamline.batches(MOST_EVENTS, BATCH, RATE, seed=1):
                client.send_events(RUN, q_nm, seconds=BATCH / RATE)
                history.append(now := Decision(**client.result(RUN)))
                if now.width and (now.width < 0.9 * shown or now.decision == "stop"):
                    shown = now.width
                    bar = "#" * min(round(_BAR * now.width / 0.5), _BAR)
                    line = f"{now.events:>9,} events  width {now.width:.3f} {bar:<{_BAR}}"
                    print(f"{line} {now.decision}", flush=True)
                if now.decision == "stop":
                    break
            client.end(RUN)
            answer = client.result(RUN)
            print(describe(answer))
            result = Result(**answer)
            assert result.r_nm is not None
            truth = beamline.simulator.truth().density(result.r_nm, config.model.resolution)
            draw_result(result, plot, history, truth)
            print(f"The picture is in {plot}", flush=True)
            if stay:
                print("Serving until Ctrl-C.", flush=True)
                signal.signal(signal.SIGTERM, signal.default_int_handler)
                signal.pause()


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
