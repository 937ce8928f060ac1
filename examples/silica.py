"""NIST's silica measurement, counted again event by event. docs/silica.md walks through it."""

import argparse
from pathlib import Path

import numpy as np

from sasstream import Client

SECONDS = 180
BATCHES = 180
CONFIG = """\
[bins]
q_min = 0.15
q_max = 1.0
q_unit = "1/nm"

[instrument]
pixels = "pixels.npz"

[model]
r_min_nm = 4
r_max_nm = 20
resolution = 0.15

[stop]
width = 0.2

[files]
directory = "incoming"

[storage]
directory = "runs"
"""


def read_export(path):
    """The pixel table, and each pixel's counts, of NIST's text export of a 128 × 128 frame."""
    qx, qy, counts, qz, sx, sy, shadow = np.loadtxt(path, skiprows=19, unpack=True)
    inner = np.pad(np.ones((122, 122)), 3).ravel()  # NIST masks the outer three pixels
    table = {
        "q_nm": 10 * np.sqrt(qx**2 + qy**2 + qz**2),
        # Each of the two widths holds the beam's size, which must count once.
        "q_sigma_nm": 10 * np.sqrt(sx**2 + sy**2 - min(sx.min(), sy.min()) ** 2),
        "weight": inner * (shadow > 0.999),  # and we, the beam stop's shadow
    }
    return table, counts.astype(int)


def shuffled_batches(counts, seed=0):
    """The sample did not change, so its events may have come in any order."""
    ids = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)
    return np.array_split(np.random.default_rng(seed).permutation(ids), BATCHES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["prepare", "send", "write"])
    parser.add_argument("export", type=Path, help="SILIC010_counts_with_q.DAT")
    parser.add_argument("--folder", type=Path, default=Path("silica"))
    parser.add_argument("--control", default="tcp://127.0.0.1:5561")
    options = parser.parse_args()
    table, counts = read_export(options.export)
    if options.step == "prepare":
        (options.folder / "incoming").mkdir(parents=True, exist_ok=True)
        np.savez(options.folder / "pixels.npz", **table)
        (options.folder / "silica.toml").write_text(CONFIG)
    elif options.step == "send":
        with Client(options.control) as client:
            client.start("silica")
            for ids in shuffled_batches(counts):
                client.send_pixels("silica", ids, seconds=SECONDS / BATCHES)
    else:
        for number, ids in enumerate(shuffled_batches(counts)):
            np.save(options.folder / "incoming" / f"silica-files_{number:03}.npy", ids)


if __name__ == "__main__":
    main()
