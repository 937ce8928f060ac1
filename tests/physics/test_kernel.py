import numpy as np
import pytest
from scipy.integrate import quad

from sasstream.config.model import Model
from sasstream.physics.kernel import kernel
from sasstream.physics.sampling import Sampling
from sasstream.physics.structure import hard_sphere


def sphere(r, q):
    x = q * r
    return 4 / 3 * np.pi * r**3 * (3 * (np.sin(x) - x * np.cos(x)) / x**3) ** 2


@pytest.mark.parametrize(("box", "sigma", "slit"), [(0.2, 0, 0), (0, 0.08, 0), (0, 0, 1.5)])
@pytest.mark.parametrize("q", [0.45, 0.9])
def test_kernel_is_the_plain_average_over_cell_and_bin_resolution_or_slit(q, box, sigma, slit):
    def at(q):
        return quad(sphere, 5.0, 5.1, args=(q,))[0] / 0.1

    if box:
        plain = quad(at, q - box / 2, q + box / 2)[0] / box
    elif sigma:
        plain = quad(lambda t: at(q + sigma * t) * np.exp(-t * t / 2), -5, 5)[0] / np.sqrt(
            2 * np.pi
        )
    else:
        plain = quad(lambda u: at(np.hypot(q, u)), 0, slit)[0] / slit
    sampling = Sampling(*np.array([[q], [box], [sigma], [slit]], float))
    assert kernel(sampling, np.array([5.0, 5.1]), Model())[0, 0] == pytest.approx(plain, rel=3e-3)


@pytest.mark.parametrize("fraction", [0.01, 0.25, 0.45])
def test_hard_spheres_follow_the_percus_yevick_integral(fraction):
    alpha = (1 + 2 * fraction) ** 2 / (1 - fraction) ** 4
    beta = -6 * fraction * (1 + fraction / 2) ** 2 / (1 - fraction) ** 4

    def direct(s, x):
        return (alpha + beta * s + fraction * alpha / 2 * s**3) * s * np.sin(x * s) / x

    q = np.geomspace(1e-4, 3, 30)
    plain = [1 / (1 + 24 * fraction * quad(direct, 0, 1, args=(2 * 8 * one,))[0]) for one in q]
    assert hard_sphere(q, 8.0, fraction) == pytest.approx(plain, rel=1e-3)
    assert plain[0] == pytest.approx((1 - fraction) ** 4 / (1 + 2 * fraction) ** 2, rel=1e-5)
