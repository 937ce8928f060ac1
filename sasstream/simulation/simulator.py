"""A sample on an instrument. It integrates by itself, so that it can expose the solver's faults."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from sasstream.arrays import Counts, Floats
from sasstream.config.model import Model, Weighting
from sasstream.physics import shapes
from sasstream.simulation.sizes import R_NM, Sizes

STEP = 0.004  # in ln q


class Simulator:
    """The events that particles of known sizes send into the bins between `edges_nm`.

    `sizes` are shares in the weighting `stated_in`, and `model` gives the shape. The background
    is `background` times the particles' I at the lowest q, and changes by the share
    `background_slope` across the range. `distort(q_nm, I)` returns the particles' I with anything
    else that the sample does, before smearing.
    """

    def __init__(
        self,
        sizes: Sizes,
        edges_nm: Floats,
        *,
        acceptance: Literal["ring", "flat"] = "ring",
        q_smear: float = 0.0,
        background: float = 0.0,
        background_slope: float = 0.0,
        model: Model | None = None,
        stated_in: Weighting = "volume",
        distort: Callable[[Floats, Floats], Floats] | None = None,
    ) -> None:
        model = model or Model()
        low, high = edges_nm[0], edges_nm[-1]
        self._cuts = np.union1d(edges_nm, _fine(low, high)[1:-1])
        q = (self._cuts[1:] + self._cuts[:-1]) / 2
        bins = np.searchsorted(edges_nm, self._cuts[:-1], side="right") - 1
        seen = np.diff(self._cuts) * (
            2 * q if acceptance == "ring" else 1 / np.diff(edges_nm)[bins]
        )

        held = np.flatnonzero(sizes.shares)
        q_true, smear = _resolution(q, q_smear)
        curves = shapes.intensity(model, R_NM[held], q_true)
        self._held = held
        self._per_volume: dict[Weighting, Floats] = {
            "volume": np.ones(held.size),
            "number": 1 / shapes.volume(model, R_NM[held]),
            "intensity": curves @ (seen if smear is None else seen @ smear),
        }
        self._volumes = sizes.shares[held] / self._per_volume[stated_in]

        particles = self._volumes @ curves
        level = background * np.interp(low, q_true, particles)
        if distort:
            particles = distort(q_true, particles)
        if smear is not None:
            particles = smear @ particles
        cells = seen * (particles + level * (1 + background_slope * (q - low) / (high - low)))
        self._cumulative = np.append(0.0, np.cumsum(cells / cells.sum()))
        self.acceptance: Floats = np.bincount(bins, seen).astype(float)  # A_k
        self.shares: Floats = np.bincount(bins, cells) / cells.sum()  # of the events, by bin

    def truth(self, weighting: Weighting = "volume") -> Sizes:
        """The sizes in any weighting."""
        weights = np.zeros(R_NM.size)
        weights[self._held] = self._volumes * self._per_volume[weighting]
        return Sizes.of(weights)

    def counts(self, events: float, rng: np.random.Generator) -> Counts:
        """That many events, by bin."""
        return rng.multinomial(int(events), self.shares)

    def events(self, events: float, rng: np.random.Generator) -> Floats:
        """The q of that many events, in 1/nm."""
        return np.interp(rng.random(int(events)), self._cumulative, self._cuts)


def _fine(low: float, high: float) -> Floats:
    return np.geomspace(low, high, int(np.log(high / low) / STEP) + 2)


def _resolution(q: Floats, q_smear: float) -> tuple[Floats, Floats | None]:
    """The true q values that reach the detector at `q`, and their weights (q, true q)."""
    if q_smear < STEP * 0.75:  # finer than the cells
        return q, None
    q_true = _fine(q[0] * max(1 - 6 * q_smear, 0.02), q[-1] * (1 + 6 * q_smear))
    weights = np.exp(-0.5 * np.minimum(((q_true / q[:, None] - 1) / q_smear) ** 2, 200)) * q_true
    return q_true, weights / weights.sum(axis=1, keepdims=True)
