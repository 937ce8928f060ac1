"""The calibrated method's posterior: its peak, and its curvature there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from sasstream.arrays import Floats
from sasstream.inference.calibrated.crowding import crowding
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.layout import PARTICLES

MAX_STEPS = 60
DAMPING = 0.55  # the full curvature of exp would let a weight fall by only 1 a step
STEP_CAP = 3.0  # in the logarithm of any weight


class Point(NamedTuple):
    """The model at x: the spline's coefficients, followed by θ."""

    x: Floats
    theta: Floats
    w: Floats  # (cells,): volume per unit of ln r
    factor: Floats  # (points,): from the particles' dilute intensity to their term
    terms: Floats  # (terms, points)
    expected: Floats  # (points,)


class Peak(NamedTuple):
    """A maximum, with the Gaussian approximation round it."""

    point: Point
    ahead: Point  # one step further
    jacobian: Floats  # (parameters, points): of the expected values, in standard deviations
    weight: Floats  # (points,): 1 over those
    covariance: Floats  # of x, from Fisher's information and the prior
    gain: float  # what that step was to gain, in ln of the posterior


def evaluate(data: Data, x: Floats) -> Point:
    """What the parameters x predict."""
    plan, knots = data.layout, len(data.layout.splines)
    theta = x[knots:]
    w = np.exp(plan.splines.basis @ x[:knots])
    terms = np.exp(theta @ plan.design.reshape(len(theta), -1)).reshape(data.bases.shape)
    terms *= data.bases
    factor = terms[PARTICLES].copy()
    if (crowded := theta[plan.slots.crowding]).size:
        factor *= crowding(plan, crowded[None])[0]
    np.multiply(factor, w @ plan.kernel, out=terms[PARTICLES])
    return Point(x, theta, w, factor, terms, terms.sum(axis=0))


def inverse(matrix: Floats) -> Floats:
    """Of a positive definite matrix, which is overwritten."""
    root: Floats = dtrtri(_cholesky(matrix), lower=True, overwrite_c=True)[0]
    return root.T @ root


def _cholesky(matrix: Floats) -> Floats:
    factor: Floats
    factor, fault = dpotrf(matrix.T, lower=True, overwrite_a=True)
    if fault:
        raise FloatingPointError("the Hessian is not positive definite")
    return factor


@dataclass(frozen=True, eq=False)
class Posterior:
    """Counts have the variance expected + `variance`; a curve has just `variance`."""

    data: Data
    variance: Floats  # (points,)
    mean: Floats  # of the Gaussian prior of x
    precision: Floats

    def cost(self, point: Point) -> tuple[float, Floats]:
        """−ln of the posterior, up to a constant, and the prior's part of its gradient.

        With extra variance v, n + v is taken as a Poisson count of mean μ + v.
        """
        values = self.data.values
        if self.data.poisson:
            near = np.maximum(values, 1)
            excess = point.expected - near
            misfit = (
                excess - (values + self.variance) * np.log1p(excess / (near + self.variance))
            ).sum()
        else:
            excess = point.expected - values
            misfit = excess @ (excess / self.variance) / 2
        away = point.x - self.mean
        pull = self.precision @ away
        return float(misfit + away @ pull / 2), pull

    def peak(self, point: Point, tolerance: float) -> Peak:
        """Climb by Fisher scoring until a step would gain less than `tolerance`."""
        cost, pull = self.cost(point)
        for left in reversed(range(MAX_STEPS)):
            jacobian, residual = self.linearised(point)
            fisher = jacobian @ jacobian.T
            fisher += self.precision
            gradient = jacobian @ residual
            step = self._step(fisher, gradient, pull)
            gain = -float(step @ (gradient + pull)) / 2
            moved = self._advance(point, cost, step, gain)
            if moved is None or not left or gain < tolerance:
                break
            point, cost, pull = moved
        return Peak(
            point,
            moved[0] if moved else point,
            jacobian,
            self._weight(point),
            inverse(fisher),
            gain,
        )

    def linearised(self, point: Point) -> tuple[Floats, Floats]:
        """The Jacobian and the residuals, in standard deviations."""
        plan, knots = self.data.layout, len(self.data.layout.splines)
        weight = self._weight(point)
        residual = (point.expected - self.data.values) * weight
        jacobian = np.zeros((len(point.x), len(weight)))
        plan.splines.project(jacobian, point.w, plan.kernel, plan.spans)
        jacobian[:knots] *= point.factor * weight
        np.einsum("ptk,tk->pk", plan.design, point.terms * weight, out=jacobian[knots:])
        if (crowded := point.theta[plan.slots.crowding]).size:
            nudged = np.log(crowding(plan, crowded + 1e-4 * np.eye(3, 2)))
            slopes = (nudged[:2] - nudged[2]) / 1e-4
            jacobian[knots:][plan.slots.crowding] = slopes * point.terms[PARTICLES] * weight
        return jacobian, residual

    def _weight(self, point: Point) -> Floats:
        return (self.variance + self.data.counting(point.expected)) ** -0.5

    def _step(self, fisher: Floats, gradient: Floats, pull: Floats) -> Floats:
        """Newton's, with the curvature of exp added wherever the data push a weight down."""
        plan, hessian = self.data.layout, fisher.copy()
        first = len(plan.splines) + plan.slots.power.start
        hessian.reshape(-1)[:: len(hessian) + 1][:first] += DAMPING * np.maximum(
            gradient[:first], 0
        )
        power = slice(first, first + 2)
        if gradient[first] > 0:  # as if they pushed at one q, where the exponent has its lever
            lever = np.array([1, np.clip(gradient[first + 1] / gradient[first], -8, 0)])
            hessian[power, power] += DAMPING * gradient[first] * np.outer(lever, lever)
        step: Floats = -dpotrs(_cholesky(hessian), gradient + pull, lower=True)[0]
        return step

    def _advance(
        self, point: Point, cost: float, step: Floats, gain: float
    ) -> tuple[Point, float, Floats] | None:
        """Backtrack along a step."""
        length = min(1.0, STEP_CAP / np.abs(step).max())
        for _ in range(12):
            trial = evaluate(self.data, point.x + length * step)
            trial_cost, pull = self.cost(trial)
            if trial_cost < cost - 0.2 * length * gain:
                return trial, trial_cost, pull
            length /= 2.5
        return None
