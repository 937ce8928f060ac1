"""The one way in to every method."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from threadpoolctl import threadpool_limits

from sasstream.config.model import Model
from sasstream.inference.estimate import Estimate
from sasstream.inference.observation import Observation


def estimate(
    observations: Sequence[Observation], model: Model, previous: Estimate | None = None
) -> Estimate:
    """The size distribution by `model.method`, warm-started from `previous` if that still fits."""
    # Each method is the `fit` of its module, loaded on first use: some compile code.
    name = "paper" if model.method == "ml" else model.method
    path = "calibrated.fit" if name == "calibrated" else f"baselines.{name}"
    module = import_module(f"sasstream.inference.{path}")
    _hold_blas_to_one_thread()
    result: Estimate = module.fit(observations, model, previous)
    return result


@cache
def _hold_blas_to_one_thread() -> None:
    import_module("scipy.linalg")
    threadpool_limits(1, user_api="blas")
