"""NIST's silica at both distances, with its empty cell and blocked beam. See docs/silica.md."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from silica import BATCHES, shuffled_batches

from sasstream import Client

SIDE, PIXEL_M = 128, 0.005
DETECTOR_SD_M = PIXEL_M / 2.355  # it blurs by about a pixel
WIDTHS = {"far": 0.12, "near": 0.06}  # each segment's own target
# By set-up, the numbers of the files.
SAMPLE, CELL, BLOCKED = {"far": 10, "near": 9}, {"far": 8, "near": 3}, {"far": 7, "near": 4}
OPEN_BEAM, THROUGH_CELL, THROUGH_SAMPLE = 2, 5, 6
CONFIG = """\
[bins]
q_min = 0.15
q_max = 3.0
q_unit = "1/nm"
count = 80

[instruments.far]
pixels = "far.npz"

[instruments.near]
pixels = "near.npz"

[model]
r_min_nm = 4
r_max_nm = 20
resolution = 0.15

[storage]
directory = "runs"
"""


class Frame(NamedTuple):
    counts: np.ndarray  # by pixel id, row by row
    seconds: int
    monitor: float
    header: bytes

    def number(self, offset):
        return float(vax_floats(self.header[offset : offset + 4])[0])


def vax_floats(raw):
    return np.frombuffer(raw, "<u2").reshape(-1, 2)[:, ::-1].copy().view("<f4").ravel() / 4


def read_frame(folder, number):
    raw = (folder / f"SILIC{number:03}.SA3_SRK_S1{number:02}").read_bytes()
    words = np.frombuffer(raw, "<i2", offset=514)
    counts = words[np.arange(len(words)) % 1022 != 0][: SIDE**2].astype(int)
    seconds = int.from_bytes(raw[31:35], "little")
    return Frame(counts, seconds, float(vax_floats(raw[39:43])[0]), raw[:514])


def read_sensitivity(folder):
    """Floats in records of 511 and 510 by turns, with one word between records."""
    words = np.fromfile(folder / "PLEX_2NOV2007_NG3.DIV", "<u2", offset=516)
    return vax_floats(words[~np.isin(np.arange(len(words)) % 2044, (1022, 2043))].tobytes())


def pixel_table(frame, sensitivity):
    """From the header's geometry. The resolution is Mildner and Carpenter's."""
    column, row, distance = map(frame.number, (252, 256, 260))
    stop, source, sample = (frame.number(offset) / 2000 for offset in (272, 280, 284))  # radii
    collimation, wavelength, spread = frame.number(288), frame.number(292) / 10, frame.number(296)
    y, x = (np.indices((SIDE, SIDE)).reshape(2, -1) + 1 - [[row], [column]]) * PIXEL_M
    angle = np.arctan2(np.hypot(x, y), distance)
    q = 4 * np.pi / wavelength * np.sin(angle / 2)
    blur = np.array([source * distance / collimation, sample * (1 + distance / collimation)])
    on_detector = np.sqrt((blur**2).sum() / 4 + PIXEL_M**2 / 12 + DETECTOR_SD_M**2)
    inner = np.pad(np.ones((SIDE - 6, SIDE - 6)), 3).ravel()  # NIST masks the outer three pixels
    clear = np.hypot(x, y) > stop + blur.sum() + PIXEL_M  # of the beam stop's shadow
    angular = 2 * np.pi / wavelength * on_detector / distance
    return {
        "q_nm": q,
        "q_sigma_nm": np.hypot(angular, q * spread / 6**0.5),
        "weight": np.where(inner * clear, sensitivity * np.cos(angle) ** 3 / distance**2, 0),
    }


def transmission(folder, number):
    """The attenuated direct beam with something in it, over the same with nothing."""
    through, open_beam = read_frame(folder, number), read_frame(folder, OPEN_BEAM)
    spot = open_beam.counts > open_beam.counts.max() / 100
    rates = [frame.counts[spot].sum() / frame.monitor for frame in (through, open_beam)]
    return rates[0] / rates[1]


def measure(client, folder):
    """Everything at 4 m, and then everything at 1.33 m. Yields the sample's result after each."""
    references = [
        ("blocked", BLOCKED, {"role": "dark"}),
        ("cell", CELL, {"role": "background", "transmission": transmission(folder, THROUGH_CELL)}),
    ]
    sample = {"background": "cell", "dark": "blocked"}
    sample["transmission"] = transmission(folder, THROUGH_SAMPLE)
    for setup, width in WIDTHS.items():
        sample["stop"] = {"width": width}
        for run, numbers, settings in [*references, ("silica-full", SAMPLE, sample)]:
            frame = read_frame(folder, numbers[setup])
            client.start(run, instrument=setup, resume=setup == "near", **settings)
            share = {"seconds": frame.seconds / BATCHES, "monitor": frame.monitor / BATCHES}
            for ids in shuffled_batches(frame.counts):
                client.send_pixels(run, ids, **share)
            client.end(run)
        yield client.result("silica-full")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["prepare", "send"])
    parser.add_argument("raw", type=Path, help="the folder of NIST's SILIC001 to SILIC010")
    parser.add_argument("--folder", type=Path, default=Path("silica-full"))
    parser.add_argument("--control", default="tcp://127.0.0.1:5561")
    options = parser.parse_args()
    if options.step == "prepare":
        options.folder.mkdir(parents=True, exist_ok=True)
        for setup, number in SAMPLE.items():
            table = pixel_table(read_frame(options.raw, number), read_sensitivity(options.raw))
            np.savez(options.folder / f"{setup}.npz", **table)
        (options.folder / "silica.toml").write_text(CONFIG)
        return
    with Client(options.control) as client:
        for result in measure(client, options.raw):
            print(f"After {result['seconds']:.0f} s: {result['message']}")


if __name__ == "__main__":
    main()
