"""A simulated sample on an instrument, and its run as the judge sees it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sasstream.config.instrument import Instrument
from sasstream.config.model import Model
from sasstream.config.stop import Stop
from sasstream.instruments.rings import stated_setup
from sasstream.physics.structure import hard_sphere
from sasstream.run.judge import Judge
from sasstream.run.snapshot import Part, Progress, Reference, Snapshot
from sasstream.simulation.simulator import Simulator
from sasstream.simulation.sizes import Sizes

RATE = 1000.0  # events a second


@dataclass(frozen=True)
class Sample:
    """Intensities are relative to the particles' at q_min."""

    sizes: Sizes
    q_min: float = 0.1
    q_max: float = 10.0
    bins: int = 200
    acceptance: str = "ring"
    q_smear: float = 0.0
    background: float = 0.0
    slope: float = 0.0
    cell: float = 0.0  # a background with a shape of its own, which a separate run measures
    cell_events: float = 1e9  # that run is as long as the sample's would be for this many events
    upturn: float = 0.0  # a power law
    exponent: float = 4.0
    bragg: float = 0.0  # a peak at 1 /nm, relative to the particles' intensity there
    scatter: float = 0.0  # error of the detector's response, independent between bins
    ripple: float = 0.0  # the same, but smooth
    fraction: float = 0.0  # by volume, of hard spheres
    reach: float = 1.0  # their radius over the particles' mean
    model: dict = field(default_factory=dict)
    batch: float = 1000  # events

    @property
    def edges(self):
        return np.geomspace(self.q_min, self.q_max, self.bins + 1)

    @cached_property
    def setup(self):
        stated = Instrument(acceptance=self.acceptance, q_smear=self.q_smear)
        return stated_setup(stated, self.edges)

    @cached_property
    def simulator(self):
        model = Model(**self.model)
        return Simulator(
            self.sizes,
            self.edges,
            acceptance=self.acceptance,
            q_smear=self.q_smear,
            background=self.background,
            background_slope=self.slope,
            model=model,
            stated_in=model.weighting,
            distort=self._distort,
        )

    def _distort(self, q, intensity):
        upturn = (
            self.upturn * np.interp(self.q_min, q, intensity) * (self.q_min / q) ** self.exponent
        )
        factor = hard_sphere(q, self.reach * self.sizes.mean_radius_nm, self.fraction)
        return intensity * factor * (1 + self.bragg * np.exp(-0.5 * ((q - 1) / 0.02) ** 2)) + upturn

    def rates(self, rng):
        """Of the sample and of its empty cell, by bin, for each event of the sample."""
        q, acceptance, shares = self.setup.sampling.q, self.setup.acceptance, self.simulator.shares
        # Pores of a few nm in the windows, which would pass for particles, and a halo.
        shape = 1 / (1 + (3 * q) ** 2) ** 2 + 0.003 * np.exp(-0.5 * ((q - 4) / 0.5) ** 2)
        cell = self.cell * shares[0] * acceptance / acceptance[0] * shape
        waves = np.outer(np.log(q), rng.normal(0, 1 / 0.7, 12)) + rng.uniform(0, 2 * np.pi, 12)
        smooth = np.cos(waves).sum(axis=1) / np.sqrt(6)
        response = np.exp(self.scatter * rng.normal(size=self.bins) + self.ripple * smooth)
        rates = np.array([shares + cell, cell]) * response
        return rates / rates[0].sum()


class Stream:
    """Shows a judge each batch as a checkpoint. `changes` are fields of every snapshot."""

    def __init__(self, sample, seed=0, stop=None, **changes):
        self.sample, self.rng = sample, np.random.default_rng(seed)
        self.rates, cell = sample.rates(self.rng)
        self.counts = np.zeros(sample.bins, np.int64)
        empty = self.part(self.rng.poisson(sample.cell_events * cell), sample.cell_events / RATE)
        self.references = (Reference("background", (empty,), 0.9),) if sample.cell else ()
        self.batches, self.seconds = 0, 0.0
        self.judge = Judge()
        self.changes = {"model": Model(**sample.model), "stop": Stop(**stop or {})} | changes

    @property
    def events(self):
        return int(self.counts.sum())

    def add(self, events, rates=None):
        """A batch of about that many events, judged."""
        rates = self.rates if rates is None else rates
        self.counts = self.counts + self.rng.poisson(events * rates)
        self.batches += 1
        self.seconds += events / RATE
        now = self.snapshot()
        return self.judge.peek(now) if self.judge.passes_over(now) else self.judge.check(now)

    def grow(self, until, growth=1.1, rates=None):
        """Yields an assessment for each growth in events by that factor."""
        while self.events < until:
            yield self.add(max(self.sample.batch, (growth - 1) * self.events), rates)

    def part(self, counts, seconds):
        setup = self.sample.setup
        return Part(0, "default", setup.sampling, counts, setup.acceptance, seconds, 0.0)

    def snapshot(self):
        done = Progress(self.events, self.batches, self.seconds)
        plain = Snapshot(
            model=Model(),
            stop=Stop(),
            role="sample",
            transmission=0.9,
            parts=(self.part(self.counts, self.seconds),),
            references=self.references,
            segment=0,
            total=done,
            in_segment=done,
            undeclared_totals=False,
            revision=self.batches,
        )
        return replace(plain, **self.changes)
