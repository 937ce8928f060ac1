"""What each size scatters into each point of a measurement."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from sasstream.arrays import Floats
from sasstream.config.particle import Particle
from sasstream.physics import shapes
from sasstream.physics.sampling import Sampling

Q_STEP = 0.003  # in ln q; interpolating on it smears like a resolution of 0.12%
_TAILS = 4.0  # standard deviations of the resolution that are followed
_CELL_NODES = 4


def kernel(sampling: Sampling, r_edges_nm: Floats, model: Particle) -> Floats:
    """Intensity per unit particle volume, in nm³: shape (radii, points), read-only and cached.

    V·P(q) is averaged over each cell of radii, each bin, the pinhole resolution and the slit.
    """
    return _kernel(sampling, np.asarray(r_edges_nm, float).tobytes(), model.particle)


@lru_cache(maxsize=16)
def _kernel(sampling: Sampling, r_edges: bytes, particle: Particle) -> Floats:
    q_nm, weights = smearing(sampling)
    used = np.flatnonzero(weights.sum(axis=0))
    edges = np.frombuffer(r_edges)
    table = np.zeros((len(edges) - 1, len(used)))
    for node, weight in zip(*np.polynomial.legendre.leggauss(_CELL_NODES), strict=True):
        r_nm = edges[:-1] + np.diff(edges) * (1 + node) / 2
        table += weight / 2 * shapes.intensity(particle, r_nm, q_nm[used])
    result: Floats = np.ascontiguousarray((weights[:, used] @ table.T).T)
    result.flags.writeable = False
    return result


@lru_cache(maxsize=16)
def smearing(sampling: Sampling) -> tuple[Floats, csr_array]:
    """A fine grid q (1/nm) and weights W (points, grid), such that the points measure W · I(q)."""
    floor = sampling.q.min() / 20  # a resolution may reach through q = 0
    cells, weights = [], []
    for point in zip(sampling.q, sampling.box, sampling.sigma, sampling.slit, strict=True):
        q_nm, weight = _nodes(*point)
        position = np.log(np.maximum(q_nm, floor)) / Q_STEP
        below = np.floor(position).astype(int)
        first, above = below.min(), position - below
        shares = np.bincount(
            np.concatenate([below, below + 1]) - first,
            np.concatenate([weight * (1 - above), weight * above]),
        )
        cells.append(first + np.arange(len(shares)))
        weights.append(shares / shares.sum())
    index = np.concatenate(cells)
    starts = np.cumsum([0, *map(len, cells)])
    matrix = csr_array((np.concatenate(weights), index - index.min(), starts))
    return np.exp(Q_STEP * np.arange(index.min(), index.max() + 1)), matrix


def _nodes(q: float, box: float, sigma: float, slit: float) -> tuple[Floats, Floats]:
    """The q values that reach one point, and their relative weights."""
    reach = box / 2 + _TAILS * sigma
    count = int(min(1 + 8 * reach / (q * Q_STEP), 15 if slit else 2000))
    offset = reach * (2 * (np.arange(count) + 0.5) / count - 1)
    if sigma == 0:
        weight = np.ones(count)
    else:
        half = max(box / 2, sigma / 1000)
        weight = ndtr((offset + half) / sigma) - ndtr((offset - half) / sigma)
    seen = np.abs(q + offset)
    if slit == 0:
        return seen, weight
    # Along the slit u = q sinh t, which is even in ln q where u is large.
    end = np.arcsinh(slit / q)
    along = q * np.sinh(np.linspace(0, end, 10 + int(2 * end / Q_STEP)))
    middle = (along[1:] + along[:-1]) / 2
    return np.hypot.outer(seen, middle).ravel(), np.outer(weight, np.diff(along)).ravel()
