"""Times EIGER2 4M frames: binning against pyFAI, then through each interface.

python -m tools.bench_frames [--frames N] [--binning-only]
"""

import argparse
import tempfile
import time
from pathlib import Path

import fabio
import numpy as np
import zmq
from pyFAI import detector_factory
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

from sasstream import Config
from sasstream.config.instrument import Instrument
from sasstream.engine.replay import Log
from sasstream.errors import refuse
from sasstream.instruments.lookup import edges_of, setup_of
from sasstream.run.messages import Batch
from tools import detector
from tools.harness import Served, until

KINDS = 4  # different frames, together too large for the processor's cache
PHOTONS = 2e6


def scene(folder):
    """A tilted detector's integrator and config, and frames of spheres with markers in the gaps."""
    eiger = detector_factory("Eiger2_4M")
    place = {"dist": 2.0, "poni1": 0.06, "poni2": 0.07, "rot1": 0.01, "rot2": 0.02}
    integrator = AzimuthalIntegrator(**place, detector=eiger, wavelength=1e-10)
    integrator.save(str(folder / "eiger.poni"))
    q, rng = integrator.center_array(unit="q_nm^-1"), np.random.default_rng(0)
    grid, radii = np.linspace(1e-4, q.max(), 4000), rng.lognormal(np.log(5), 0.2, 2000)
    x = grid[:, None] * radii
    mean = np.interp(q, grid, (((np.sin(x) - x * np.cos(x)) / grid[:, None] ** 3) ** 2).sum(1))
    frames = rng.poisson(mean * PHOTONS / mean.sum(), (KINDS, *q.shape)).astype(np.uint32)
    frames[:, eiger.mask != 0] = 2**32 - 1
    frames[:, *rng.integers(0, 2000, (2, 100))] = 2**32 - 2  # dead, and in no mask
    instrument = {"poni": str(folder / "eiger.poni"), "polarisation": 0.99}
    return integrator, {"instrument": instrument | {"beam_stop_radius_mm": 1.5}}, frames


def per_call(function, frames, calls=40):
    """The medians of wall and processor time, in ms."""
    times = []
    for number in range(-KINDS, calls):
        began = np.array([time.perf_counter(), time.process_time()])
        function(frames[number % KINDS])
        times.append([time.perf_counter(), time.process_time()] - began)
    return 1e3 * np.median(times[KINDS:], axis=0)


def binning(integrator, tables, frames):
    print(f"{'ms a frame':<28}{'ours':>7}{'cpu':>7}{'pyFAI':>8}{'cpu':>7}{'ratio':>8}{'cpu':>7}")
    instrument = Instrument(**tables["instrument"])
    for dtype, count, spacing in [("u4", 200, "log"), ("u2", 200, "log"), ("u4", 1000, "linear")]:
        bins = Config.model_validate({"bins": {"count": count, "spacing": spacing}}).bins
        setup = setup_of(instrument, edges_of(bins, [instrument]))
        typed = frames.astype(dtype)

        def ours(frame, setup=setup):
            return setup.count(Batch(run="a", kind="frame", data=frame))

        def theirs(frame, count=count):
            """At its fastest: with no corrections, and no search for markers."""
            options = {"method": ("no", "csr", "cython"), "correctSolidAngle": False}
            return integrator.integrate1d(frame, count, **options)

        we, they = per_call(ours, typed), per_call(theirs, typed, 12)
        name = f"{np.dtype(dtype).name}, {count} {spacing} bins"
        print(
            "{:<28}{:7.2f}{:7.2f}{:8.1f}{:7.1f}{:8.1f}{:7.1f}".format(name, *we, *they, *they / we)
        )


def write_files(folder, kind, frames, count):
    folder.mkdir()
    if kind == "h5":
        data = detector.write_data(folder / "h5_data_000001.h5", frames[np.arange(count) % KINDS])
        detector.write_master(folder / "h5_master.h5", [data.name])
        return
    writer = {"cbf": fabio.cbfimage.CbfImage, "tif": fabio.tifimage.TifImage}[kind]
    for number in range(KINDS):
        writer(data=frames[number].view("i4")).write(str(folder / f"{kind}_{number:03d}.{kind}"))
    for number in range(KINDS, count):
        content = (folder / f"{kind}_{number % KINDS:03d}.{kind}").read_bytes()
        (folder / f"{kind}_{number:03d}.{kind}").write_bytes(content)


def interfaces(root, tables, frames, count):
    """Each figure includes the journal and the fits, and none the start of a process."""
    print(f"\n{'uint32 frames through':<28}{'frames/s':>9}")

    def timed(name, action):
        began = time.perf_counter()
        action()
        print(f"{name:<28}{count / (time.perf_counter() - began):9.0f}", flush=True)

    (watched := root / "in").mkdir()
    with zmq.Context() as context, context.socket(zmq.PUSH) as eiger:
        address = f"tcp://127.0.0.1:{eiger.bind_to_random_port('tcp://127.0.0.1')}"
        inputs = {"dectris": {"address": address, "sole_reader": True}}
        inputs["files"] = {"directory": str(watched)}
        with Served(root / "daemon", tables | inputs) as daemon, daemon.client() as client:

            def counted(action):
                goal = daemon.metric("sasstream_batches_total") + count
                action()
                until(lambda: time.sleep(0.02) or daemon.metric("sasstream_batches_total") >= goal)

            def socket():
                for number in range(count):
                    client.send_frame("socket", frames[number % KINDS])
                client.flush()

            client.send_frame("first", frames[0])
            client.result("first")
            timed("socket", socket)
            images = [detector.v2_image(1, n, frames[n % KINDS]) for n in range(count)]
            timed("stream V2", lambda: counted(lambda: list(map(eiger.send_multipart, images))))
            for kind in ("h5", "cbf", "tif"):
                write_files(root / kind, kind, frames, count)
                timed(
                    f"folder, {kind}",
                    lambda k=kind: counted(lambda: (root / k).rename(watched / k)),
                )
    config = Config.model_validate(tables)
    list(Log([watched / "cbf" / "cbf_000.cbf"], config, None, refuse).replay())
    for kind in ("h5", "cbf", "tif"):
        timed(
            f"replay, {kind}",
            lambda k=kind: list(Log([watched / k], config, None, refuse).replay()),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--binning-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        integrator, tables, frames = scene(Path(folder))
        binning(integrator, tables, frames)
        if not options.binning_only:
            interfaces(Path(folder), tables, frames, options.frames)


if __name__ == "__main__":
    main()
