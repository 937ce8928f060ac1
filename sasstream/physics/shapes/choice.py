"""From the keys of [model] to a shape's formulas."""

import numpy as np

from sasstream.arrays import Floats
from sasstream.config.particle import Particle
from sasstream.physics.shapes import axial, library
from sasstream.physics.shapes.amplitudes import ball


def volume(particle: Particle, r_nm: Floats) -> Floats:
    """The volume of a particle of each radius, in nm³."""
    aspect = particle.aspect_ratio or 1.0
    if particle.shape == "sasmodels":
        return library.volume(particle, r_nm)
    if particle.shape == "cylinder":
        return np.pi * r_nm**2 * (particle.length_nm or 2 * aspect * r_nm)
    return 4 / 3 * np.pi * aspect * r_nm**3


def intensity(particle: Particle, r_nm: Floats, q_nm: Floats) -> Floats:
    """V·P(q) in nm³: the scattering per unit of particle volume, at unit contrast.

    Takes radii (nm) and q (1/nm) as 1-D arrays and returns shape (radii, q). P(0) is 1 for a
    uniform particle.
    """
    if particle.shape == "sasmodels":
        return library.intensity(particle, r_nm, q_nm)
    return volume(particle, r_nm)[:, None] * _form_factor(particle, r_nm, q_nm)


def _form_factor(particle: Particle, r_nm: Floats, q_nm: Floats) -> Floats:
    x = np.outer(r_nm, q_nm)
    if particle.length_nm:
        return axial.of_one_length(x, q_nm * particle.length_nm / 2)
    if particle.aspect_ratio:
        return axial.of_one_aspect(x, particle.shape, particle.aspect_ratio)
    amplitude = ball(x)
    if particle.shell_nm:  # a particle smaller than this is all shell
        core = np.maximum(1 - particle.shell_nm / r_nm, 0)[:, None]
        amplitude += ((particle.core_contrast or 0) - 1) * core**3 * ball(core * x)
    return amplitude**2
