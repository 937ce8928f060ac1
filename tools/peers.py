"""Other programs' size distributions, each called as its own documentation does.

A solver takes q (1/nm), I and its error, and returns radii (nm), a volume distribution and its
standard deviation. Each is told that the radii lie between 1 and 20 nm and that there is no
background, and makes its band from ten fits.
"""

import logging
from contextlib import redirect_stdout, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from sasstream.inference.figures import Z95, band_width

R_MIN, R_MAX, RADII = 1.0, 20.0, 50


class Found(NamedTuple):
    r_nm: np.ndarray
    density: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    width: float


def pyirena(q, intensity, error):
    from pyirena.core.sizes import SizesDistribution

    solver = SizesDistribution()
    solver.r_min, solver.r_max, solver.n_bins = 10 * R_MIN, 10 * R_MAX, RADII
    solver.log_spacing, solver.method = False, "regularization"
    noise = np.random.default_rng(0).normal(0, error, (10, len(q)))
    fit, *refits = (solver.fit(q / 10, curve, error) for curve in (intensity, *intensity + noise))
    spread = np.std([each["distribution"] for each in refits if each["success"]], axis=0, ddof=1)
    return fit["r_grid"] / 10, fit["distribution"], spread


def sasview(q, intensity, error):
    from sas.sascalc.size_distribution.SizeDistribution import sizeDistribution
    from sasdata.dataloader.data_info import Data1D

    solver = sizeDistribution(Data1D(q / 10, intensity, 0 * q, error))
    solver.diamMin, solver.diamMax, solver.nbins = 20 * R_MIN, 20 * R_MAX, RADII
    solver.iterMax = 100  # noisy refits seldom reach χ² = 1, and more steps only overfit
    nothing = Data1D(q / 10, 0 * q, 0 * q, 0 * q)
    rng = np.random.default_rng(0)  # a plain seed would give all ten fits the same noise
    with redirect_stdout(None):
        solver.run_maxEnt(*solver.prep_maxEnt(nothing, full_fit=True, rngseed=rng))
    return solver.bins / 10, solver.BinMagnitude_maxEnt, solver.BinMagnitude_Errs


def mcsas3(q, intensity, error):
    from mcsas3 import optimize_processing_data, prepare_1d_processing_data
    from mcsas3.mc_analysis import McAnalysis
    from pandas import DataFrame

    curve = DataFrame({"Q": q, "I": intensity, "ISigma": error})
    data = prepare_1d_processing_data(curve)
    ranges = {"parameter": "radius", "nBin": 30, "binScale": "linear", "binWeighting": "vol"}
    ranges |= {"presetRangeMin": R_MIN, "presetRangeMax": R_MAX, "autoRange": False}
    with TemporaryDirectory() as folder:
        path = Path(folder, "fit.h5")
        optimize_processing_data(
            data,
            path,
            modelName="mcsas_sphere",
            fitParameterLimits={"radius": (R_MIN, R_MAX)},
            staticParameters={"background": 0.0, "scale": 1.0, "sld": 1.0, "sld_solvent": 0.0},
            maxIter=2000,
            convCrit=1.0,
            fitFlatBackground=False,
            nRep=10,
            nCores=1,
        )
        bars = McAnalysis(path, data, DataFrame([ranges])).averageHistogram(0)
    return (bars[column].to_numpy(float) for column in ("xMean", "yMean", "yStd"))


def installed():
    """Each solver that is there, by its name and version."""
    found = {}
    for name, solver in (("pyIrena", pyirena), ("SasView", sasview), ("McSAS3", mcsas3)):
        with suppress(PackageNotFoundError):
            found[f"{name} {version(name)}"] = solver
    logging.disable(logging.ERROR)
    return found


def solve(solver, q, counts, pool=20):
    """For counts of equal acceptance, with neighbours merged until they hold `pool` each."""
    starts, held = [0], 0
    for index, count in enumerate(counts[:-1], 1):
        held += count
        if held >= pool and counts[index:].sum() >= pool:
            starts.append(index)
            held = 0
    bins, total = np.diff([*starts, len(q)]), np.add.reduceat(counts, starts)
    top = (total / bins).max()
    centres = (np.add.reduceat(q**-4, starts) / bins) ** -0.25  # exact for the q⁻⁴ tail
    r, density, sd = solver(centres, total / bins / top, np.sqrt(np.maximum(total, 1)) / bins / top)
    density, sd = np.array([density, sd]) / np.trapezoid(density, r)
    lower, upper = np.maximum(density - Z95 * sd, 0), density + Z95 * sd
    return Found(r, density, lower, upper, band_width(r, lower, upper))
