"""Random samples for the calibration study, in families."""

from dataclasses import replace

import numpy as np

from sasstream.simulation.sizes import lognormal, mixture
from tools.calibration.sample import Sample


class Draw:
    """Random parts of a sample."""

    def __init__(self, rng, peaks):
        self.rng, self._peaks = rng, peaks

    def between(self, low, high):
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def sizes(self, kind="smooth", widths=(0.07, 0.25), most=3, radii=(2.5, 14.0)):
        return mixture(
            *(
                (
                    self.rng.uniform(0.3, 1),
                    self.pick(self._peaks[kind])(self.between(*radii), self.between(*widths)),
                )
                for _ in range(self.rng.integers(1, most + 1))
            )
        )

    def sample(self, sizes=None, **stated):
        usual = {
            "acceptance": self.pick(["ring", "flat"]),
            "background": self.pick([0, 1e-4, 1e-3, 1e-2]),
            "slope": self.pick([0, 0, -0.1, 0.2]),
            "batch": self.between(100, 1e5),
        }
        return Sample(sizes or self.sizes(), **(usual | stated))


def _minority(draw):
    outside = lognormal(draw.pick([0.4, 45.0, 80.0]), 0.1)
    return draw.sample(mixture((1, draw.sizes()), (draw.between(0.01, 0.05), outside)))


def _other_range(draw):
    q_min = draw.between(0.02, 0.3)
    q_max = q_min * draw.between(25, 200)
    sizes = draw.sizes(radii=(18 / q_max, 1.4 / q_min))
    return draw.sample(sizes, q_min=q_min, q_max=q_max, bins=draw.pick([60, 120, 400]))


def _crowded(draw):
    sample = draw.sample(draw.sizes(widths=(0.04, 0.2), most=1, radii=(4, 14)))
    return replace(
        sample,
        fraction=draw.rng.uniform(0.02, 0.25),
        reach=draw.rng.uniform(1, 1.15),
        q_smear=draw.pick([0, 0.05]),
        model={"structure": "hard_sphere"},
    )


def _shaped(*particles):
    def family(draw):
        return draw.sample(draw.sizes(most=2, radii=(3.5, 11)), model=draw.pick(particles))

    return family


FAMILIES = {
    "one peak": lambda d: d.sample(d.sizes(most=1)),
    "mixtures": lambda d: d.sample(),
    "broad": lambda d: d.sample(d.sizes(widths=(0.25, 0.4), most=2, radii=(3.5, 8))),
    "narrow": lambda d: d.sample(d.sizes(widths=(0.01, 0.05), most=2)),
    "skewed": lambda d: d.sample(d.sizes("skewed", most=2)),
    "sharp edges": lambda d: d.sample(d.sizes("sharp", widths=(0.1, 0.3), most=2)),
    "two scales": lambda d: d.sample(
        mixture(
            (1, d.sizes(widths=(0.2, 0.3), most=1)), (0.4, d.sizes(widths=(0.02, 0.05), most=1))
        )
    ),
    "strong background": lambda d: d.sample(
        background=d.between(0.1, 10), slope=d.rng.uniform(-0.3, 0.3)
    ),
    "errors by bin": lambda d: d.sample(scatter=d.between(0.005, 0.03)),
    "smooth errors": lambda d: d.sample(ripple=d.between(0.005, 0.02)),
    "minority outside": _minority,
    "smeared": lambda d: d.sample(q_smear=d.between(0.02, 0.12)),
    "other q ranges": _other_range,
    "by number": lambda d: d.sample(model={"weighting": "number"}),
    "by intensity": lambda d: d.sample(model={"weighting": "intensity"}),
    "all at once": lambda d: d.sample(
        d.sizes(d.pick(["smooth", "skewed"]), widths=(0.03, 0.25)),
        batch=d.between(1e7, 1e10),
        scatter=d.pick([0, 0.02]),
    ),
    "measured background": lambda d: d.sample(
        cell=d.between(0.1, 3), cell_events=d.between(1e8, 1e10), background=1e-3
    ),
    "low-q upturn": lambda d: d.sample(
        d.sizes(most=2, radii=(2.5, 8)), upturn=d.between(0.3, 5), exponent=d.rng.uniform(2.5, 4)
    ),
    "spheroids": _shaped(*({"shape": "spheroid", "aspect_ratio": ratio} for ratio in (0.5, 2.0))),
    "cylinders, discs": _shaped(
        {"shape": "cylinder", "length_nm": 40.0}, {"shape": "cylinder", "aspect_ratio": 0.25}
    ),
    "core-shell": _shaped(
        *({"shape": "core_shell", "shell_nm": 1.5, "core_contrast": c} for c in (0.0, 2.0))
    ),
    "crowded": _crowded,
    "smooth errors, at once": lambda d: d.sample(
        d.sizes(most=2), ripple=d.between(0.01, 0.025), batch=d.between(1e7, 1e11)
    ),
}
