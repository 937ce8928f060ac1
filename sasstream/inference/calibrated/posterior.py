"""The calibrated method's posterior under one prior: its peak, and its curvature there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from sasstream.arrays import Floats
from sasstream.inference.calibrated.crowding import crowding
from sasstream.inference.calibrated.data import Data
from sasstream.inference.calibrated.grid import Prior, T
from sasstream.inference.calibrated.layout import PARTICLES
from sasstream.inference.calibrated.splines import add_gram, add_projection

MAX_STEPS = 60
STEP_CAP = 3.0  # in the logarithm of any weight
STAT = dict(h=0, e=0)
T.update(tol=0.05, chord=3)


class Point(NamedTuple):
    """The model at x: the spline's coefficients, followed by θ."""

    x: Floats
    w: Floats  # (cells,): volume per unit of ln r
    factor: Floats  # (points,): from the particles' dilute intensity to their term
    terms: Floats  # (terms, points)
    expected: Floats  # (points,)


class Peak(NamedTuple):
    """A maximum, with the Laplace approximation round it."""

    point: Point
    cholesky: Floats  # lower factor of the Hessian
    jacobian: Floats  # (parameters, points): of the expected values, in standard deviations
    evidence: float  # its logarithm, up to a constant that all priors share
    converged: bool


def evaluate(data: Data, prior: Prior, x: Floats) -> Point:
    """What the parameters x predict."""
    STAT["e"] += 1
    plan, knots = data.layout, len(prior.precision)
    theta = x[knots:]
    w = np.exp(prior.basis @ x[:knots])
    terms = np.exp(theta @ plan.design.reshape(len(theta), -1)).reshape(data.bases.shape)
    terms *= data.bases
    factor = terms[PARTICLES].copy()
    if (crowded := theta[plan.slots.crowding]).size:
        factor *= crowding(plan, crowded[None])[0]
    np.multiply(factor, w @ plan.kernel, out=terms[PARTICLES])
    return Point(x, w, factor, terms, terms.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Posterior:
    """Counts have the variance expected + `variance`; a curve has just `variance`."""

    data: Data
    variance: Floats  # (points,)
    prior: Prior
    mean: Floats  # of x
    theta_precision: Floats

    def cost(self, point: Point) -> tuple[float, Floats]:
        """−ln of the posterior, up to a constant, and the prior's part of its gradient.

        With extra variance v, n + v is taken as a Poisson count of mean μ + v.
        """
        values, knots = self.data.values, len(self.prior.precision)
        if self.data.poisson:
            near = np.maximum(values, 1)
            excess = point.expected - near
            ratio = (point.expected + self.variance) / (near + self.variance)
            misfit = excess.sum() - (values + self.variance) @ np.log(ratio)
        else:
            excess = point.expected - values
            misfit = excess @ (excess / self.variance) / 2
        away = point.x - self.mean
        pull = np.concatenate(
            [self.prior.precision @ away[:knots], self.theta_precision * away[knots:]]
        )
        return float(misfit + away @ pull / 2), pull

    def peak(self, point: Point, tolerance: float, rival: float = -np.inf) -> Peak:
        """Climb by Fisher scoring until a step would gain less than `tolerance`.

        It gives up once the evidence plainly cannot reach `rival`.
        """
        cost, pull = self.cost(point)
        constant = (self.prior.log_determinant + np.log(self.theta_precision).sum()) / 2
        converged = False
        for steps in range(MAX_STEPS):
            cholesky, jacobian, gradient = self._curvature(point, pull)
            step = -dpotrs(cholesky, gradient, lower=True)[0]
            gain = -float(step @ gradient) / 2
            evidence = constant - cost - float(np.log(cholesky.diagonal()).sum())
            converged = gain < tolerance
            if converged or (steps and evidence + 5 * gain < rival):
                break
            moved = self._advance(point, cost, step, gain, cholesky)
            if moved is None:
                converged = gain < 1
                break
            point, cost, pull = moved
        return Peak(point, cholesky, jacobian, evidence + min(gain, tolerance), converged)

    def _advance(
        self, point: Point, cost: float, step: Floats, gain: float, cholesky: Floats
    ) -> tuple[Point, float, Floats] | None:
        """Backtrack along a step."""
        length = min(1.0, STEP_CAP / np.abs(step).max())
        for _ in range(12):
            trial = evaluate(self.data, self.prior, point.x + length * step)
            trial_cost, pull = self.cost(trial)
            if trial_cost < cost - 0.2 * length * gain:
                return trial, trial_cost, pull
            length /= 2.5
        return None

    def total_variance(self, point: Point) -> Floats:
        """Of each point's value."""
        return self.variance + point.expected if self.data.poisson else self.variance

    def _curvature(self, point: Point, pull: Floats) -> tuple[Floats, Floats, Floats]:
        """The Hessian's Cholesky factor, the scaled Jacobian and the gradient.

        The Hessian is Fisher's, plus the curvature of exp wherever the data push a weight down.
        """
        STAT["h"] += 1
        plan, prior, knots = self.data.layout, self.prior, len(self.prior.precision)
        weight = self.total_variance(point) ** -0.5
        residual = (point.expected - self.data.values) * weight
        jacobian = np.zeros((len(point.x), len(weight)))
        add_projection(jacobian, prior.first, prior.weights, point.w, plan.kernel)
        jacobian[:knots] *= point.factor * weight
        np.einsum("ptk,tk->pk", plan.design, point.terms * weight, out=jacobian[knots:])
        if (crowded := point.x[knots:][plan.slots.crowding]).size:
            nudged = np.log(crowding(plan, crowded + 1e-4 * np.eye(3, 2)))
            slopes = (nudged[:2] - nudged[2]) / 1e-4
            jacobian[knots:][plan.slots.crowding] = slopes * point.terms[PARTICLES] * weight
        gradient = jacobian @ residual

        hessian = jacobian @ jacobian.T
        hessian[:knots, :knots] += prior.precision
        pushed = point.w * (plan.kernel @ (point.factor * weight * residual))
        add_gram(hessian, prior.first, prior.weights, np.maximum(pushed, 0) * T.get("dp", 1))
        diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
        diagonal[knots:] += self.theta_precision
        amplitudes = slice(knots, knots + plan.slots.power.start + 1)
        diagonal[amplitudes] += np.maximum(gradient[amplitudes], 0)
        cholesky, fault = dpotrf(hessian.T, lower=True, overwrite_a=True)
        if fault:
            raise FloatingPointError("the Hessian is not positive definite")
        return cholesky, jacobian, gradient + pull
