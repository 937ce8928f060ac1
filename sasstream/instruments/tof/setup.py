"""Counts time-of-flight events, and folds the incident spectrum into the acceptance."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sasstream.arrays import Array, Counts, Floats
from sasstream.config.flight import MICROSECONDS
from sasstream.errors import BadInput
from sasstream.instruments.azimuth import least_leeway, sectors, shares_of
from sasstream.instruments.setup import Counted, Picture, Setup, centres_and_widths, events
from sasstream.physics import flight
from sasstream.physics.arrivals import LATEST, ArrivalCounter, Arrived, Clock
from sasstream.physics.sampling import Sampling
from sasstream.physics.sectors import SECTORS
from sasstream.run.entries import Layout
from sasstream.run.messages import Batch

if TYPE_CHECKING:
    from sasstream.instruments.tof.geometry import Banks

MIN_MONITOR = 10_000  # counts in the band, before they give an acceptance
MIN_MONITOR_A_BIN = 400  # that is, 5% on the bin's acceptance
MONITOR_GROWTH = 1.25  # between one acceptance and the next
RESOLUTION_STEP = 0.05  # a smaller change is not worth a new kernel
STRAY_SHARE = 0.01  # of a batch's events, that may be nonsense and are then `outside`
LEEWAY = 0.05  # tubes and banks differ, and often have no flood correction


class TofSetup(Setup):
    """A_k sums spectrum · transmission · efficiency · solid angle over pixels and wavelengths."""

    def __init__(self, banks: "Banks", edges: Floats) -> None:
        self._banks, self._keys = banks, banks.keys
        self._monitored = banks.keys.spectrum == "monitor"
        shape = len(banks.detected), len(edges) - 1
        self._in_sectors = np.zeros((*shape, SECTORS), np.float32)
        self._blurred, nominal = np.zeros(shape), np.zeros((4, shape[1], SECTORS))
        for sector in range(SECTORS):
            own = banks.classes[np.rint(banks.classes[:, -1]) == sector, :-1].copy()
            sums = flight.response(own, banks.cells, edges) * banks.detected[:, None, None]
            self._in_sectors[..., sector] = sums[..., 0]
            self._blurred += sums[..., 3]
            nominal[..., sector] = np.tensordot(banks.incident / banks.incident.sum(), sums, 1).T
        self._accepted = self._in_sectors.sum(axis=2, dtype=float)
        acceptance, q, square, _ = nominal.sum(axis=2)
        q, box = centres_and_widths(banks, edges, acceptance, q, square)
        sampling = Sampling(q, box, self._sigma(banks.incident, q), np.zeros(len(q)))
        super().__init__(edges, sampling, acceptance.copy(), banks.mapping)
        self.sectors = sectors(nominal[0], nominal[1], max(LEEWAY, least_leeway(banks.keys)))
        self._by_q, self._by_wavelength = ArrivalCounter(edges), ArrivalCounter(banks.cells)

    def prepare(self) -> None:
        for dtype in "i4", "f4":
            self.count(Batch(run="-", kind="pixel_tof", unit="s", data=np.zeros((0, 2), dtype)))

    def count(self, batch: Batch) -> Counted:
        if batch.kind == "pixel_tof":
            return self._masked(self._count_pairs(batch))
        if batch.kind == "monitor":
            return self._count_monitor(batch)
        if batch.spectrum is None:
            return super().count(batch)
        if (
            len(batch.spectrum) not in (0, self._monitored * len(self._accepted))
            or batch.cumulative
        ):
            raise BadInput(f"a spectrum holds {len(self._accepted)} increments, one a cell")
        return replace(super().count(batch), spectrum=np.array(batch.spectrum, np.int64))

    def picture(self, batch: Batch) -> Picture | None:
        """The banks as the sample sees them, 1 m away, with q in the middle of the band."""
        if batch.kind != "pixel_tof":
            return None
        banks = self._banks
        rows = np.nan_to_num(batch.data[:, 0].astype(float)) - banks.first_id
        rows = np.clip(rows, -1, len(banks.pixels) - 1).astype(int) % len(banks.pixels)
        counts, listed = np.bincount(rows, minlength=len(banks.pixels)), banks.pixels[:, 0] >= 0
        square = banks.cells[0] * banks.cells[-1]
        q = np.sqrt(np.abs(banks.pixels[listed, 1:] @ [1 / square, 1, square]))
        x, y = banks.directions.T.astype(float)
        return Picture(x, y, counts[listed], q)

    def layout(self, name: str, held: Layout | None, spectra: list[Counts]) -> Layout:
        """It follows the monitor in steps that the counts set, so a restart finds the same ones."""
        if not self._monitored:
            return super().layout(name, held, spectra)
        spectrum = sum(filter(len, spectra), np.zeros(len(self._accepted), np.int64))
        sampling, cut = self.sampling, self.sectors
        if held and held.spectrum is not None and held.mapping == self.mapping:
            sampling = replace(sampling, sigma=held.sampling.sigma)
            if spectrum.sum() < max(MONITOR_GROWTH * held.spectrum.sum(), MIN_MONITOR):
                spectrum = held.spectrum
        acceptance = np.zeros(len(self.acceptance))
        if spectrum.sum() >= MIN_MONITOR:
            total, variance = spectrum @ self._accepted, spectrum @ self._accepted**2
            known = (total > 0) & (total**2 >= MIN_MONITOR_A_BIN * variance)
            acceptance[known] = total[known] / spectrum.sum()
            cut = cut and replace(
                cut, shares=shares_of(np.tensordot(spectrum, self._in_sectors, 1))
            )
            sigma = self._sigma(spectrum, sampling.q)
            if not np.allclose(sigma[known], sampling.sigma[known], RESOLUTION_STEP, 0):
                sampling = replace(sampling, sigma=sigma)
        return Layout(name, self.edges, sampling, acceptance, self.mapping, cut, spectrum)

    def _sigma(self, spectrum: Array, q: Floats) -> Floats:
        total = spectrum @ self._accepted
        variance = spectrum @ self._blurred / np.where(total > 0, total, 1)
        return np.asarray(np.hypot(np.sqrt(variance), (self._keys.q_smear or 0) * q))

    def _count_pairs(self, batch: Batch) -> Counted:
        data, first, pixels = batch.data, self._banks.first_id, self._banks.pixels
        if data.shape[1:] != (2,) or data.dtype.kind not in "iuf":
            raise BadInput(
                "kind 'pixel_tof' takes rows of (pixel id, time of flight), with shape "
                f"[events, 2]; not {data.dtype.name} of shape {data.shape}"
            )
        clock = self._clock(batch)
        found = self._by_q.detector(data, first, pixels, self._banks.sectors, clock)
        doubt = f", or an id that the geometry ({first} to {first + len(pixels) - 2}) lacks"
        self._check(found, len(data), clock, doubt)
        counts = found.counts.sum(axis=1)
        return Counted(counts, len(data) - int(counts.sum()), sector_counts=found.counts)

    def _count_monitor(self, batch: Batch) -> Counted:
        nothing, keys = np.zeros(len(self.acceptance), np.int64), self._keys
        times = events(batch, "iuf", "times of flight")
        if batch.cumulative:
            raise BadInput("kind 'monitor' takes new events, not totals")
        if not self._monitored and batch.bank is None:
            raise BadInput("kind 'monitor' needs spectrum = \"monitor\" in [instrument]", "config")
        if self._monitored and batch.bank and keys.monitor_name is None:
            raise BadInput(
                f"monitor {batch.bank!r} may or may not be the one before the sample; name that "
                "one with monitor_name under [instrument]",
                "instrument",
            )
        if not self._monitored or batch.bank not in (None, keys.monitor_name):
            return Counted(nothing, 0, spectrum=nothing[:0])
        clock, rate = self._clock(batch), flight.H_OVER_M / (keys.monitor_path_m or 0)
        found = self._by_wavelength.monitor(times, rate, clock)
        self._check(found, len(times), clock, "")
        return Counted(nothing, 0, spectrum=found.counts.sum(axis=1))

    def _clock(self, batch: Batch) -> Clock:
        unit = batch.unit or self._keys.tof_unit
        if unit is None or unit not in MICROSECONDS:
            raise BadInput(
                'the unit of the times of flight is not stated: add tof_unit = "us" (or "ns", '
                '"ms", "s") under [instrument], or "unit" to the batch',
                "instrument",
            )
        timing = MICROSECONDS[unit], self._keys.tof_offset_us, self._banks.period
        return Clock(*timing, *self._banks.cells[[0, -1]])

    def _check(self, found: Arrived, events: int, clock: Clock, doubt: str) -> None:
        if found.stray > STRAY_SHARE * events:
            raise BadInput(
                f"{found.stray} of {events} events have a time of flight that is not finite or, in "
                f"the stated unit, over {LATEST:g} pulse periods{doubt}",
                "instrument",
            )
        if events >= 100 and not found.later:
            raise BadInput(
                f"in the stated unit, all {events} times of flight are under "
                f"{clock.period / 100:g} µs, a hundredth of the pulse period; is the unit wrong?",
                "instrument",
            )
