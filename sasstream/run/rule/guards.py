"""Reasons not to trust a narrow band."""

import numpy as np

from sasstream.config.model import Model
from sasstream.inference.calibrated.outlook import log_odds
from sasstream.inference.diagnosis import Diagnosed
from sasstream.run.assessment import Finding

SIGNAL = 6.0  # standard deviations
PLAIN = 100.0
MOST_SCATTER = 0.045
MOST_BEND = 0.5  # in ln I
MOST_OUTSIDE = 0.1
CROWDING_ODDS = 5.0  # their logarithm
LEAST_CROWDING = 0.015  # by volume

NO_SIGNAL = Finding(
    "no_signal",
    "No scattering by particles stands out from the background yet; "
    "if that lasts, check the beam, the shutter and the sample's position.",
)
_ELSE = "check the acceptance, the mask and the shape, or stop on intensity_error"


def guard(fit: Diagnosed, crowding: Finding | None, settled: bool) -> Finding | None:
    """The gravest concern, if any. Once a run is `settled`, counting on would clear no doubt."""
    found = fit.diagnosis
    if misfit := _misfit(fit):
        return crowding or misfit
    if found.current < SIGNAL:
        return NO_SIGNAL
    swamped = found.prominence < 1 or found.signal < found.upturn / 15
    if swamped and found.upturn > PLAIN:
        return Finding(
            "out_of_range",
            "The curve is mostly a power law, as from particles larger than "
            f"{found.visible_nm[1]:.3g} nm; measure at lower q.",
        )
    if swamped or found.signal < SIGNAL:
        unclear = Finding("collecting", "The particles cannot yet be told from a power law.")
        return NO_SIGNAL if found.upturn < 2 * SIGNAL else unclear
    return crowding or _outside(fit, settled)


def hard_spheres(model: Model) -> Model | None:
    """The model that tests for crowding, unless crowding is being fitted already."""
    if model.structure != "none":
        return None
    return model.model_copy(update={"method": "calibrated", "structure": "hard_sphere"})


def crowding(fit: Diagnosed, crowded: Diagnosed) -> Finding | None:
    """Hard spheres must be plainly there, and must explain what the dilute fit could not."""
    if not crowded.diagnosis.crowding:
        return None
    dilute, rival = fit.diagnosis, crowded.diagnosis
    fraction = crowded.diagnosis.crowding.volume_fraction
    # Few particles that repel each other from afar hardly bend the curve.
    filled = (
        fraction.value * min(rival.size_nm / crowded.diagnosis.crowding.radius_nm.value, 1) ** 3
    )
    plain = (filled > LEAST_CROWDING or _misfit(fit)) and log_odds(crowded, fit) > CROWDING_ODDS
    explained = rival.bend < max(0.1, dilute.bend / 3) and rival.least_scatter < MOST_SCATTER
    if not (plain and explained):
        return None
    return Finding(
        "misfit",
        f"The particles seem crowded, like hard spheres that fill {fraction.value:.0%} of the "
        'volume; set structure = "hard_sphere" under [model], or dilute the sample.',
    )


def _misfit(fit: Diagnosed) -> Finding | None:
    found = fit.diagnosis
    if found.spike:
        seen = (
            f"The intensity at q = {found.spike.q_nm:.3g} 1/nm is {found.spike.ratio:.2g} times "
            "the fit, as from a Bragg peak or a hot or dead pixel"
        )
    elif found.least_scatter > MOST_SCATTER:
        seen = f"The data stray from the fit by {found.scatter:.0%} beyond their noise"
    elif found.bend > MOST_BEND:
        factor = np.exp(2 * min(found.bend, 10))
        seen = f"The curve fits only when bent by a factor of {factor:.2g} across the q range"
    else:
        return None
    return Finding("misfit", f"{seen}; {_ELSE}.")


def _outside(fit: Diagnosed, settled: bool) -> Finding | None:
    found = fit.diagnosis
    share = found.below + found.above

    def least(deviations: float) -> float:
        """The share, if there is that much less outside. Near 1, a share itself hardly varies."""
        amount = share * max(1 - deviations * found.outside_sd, 0)
        return amount / (amount + 1 - share + 1e-12)

    certain = least(3) > MOST_OUTSIDE
    # Tiny particles are so like a background that some always seem to be there.
    doubtful = max(found.above, least(1)) > 1.3 * MOST_OUTSIDE
    if not (doubtful or certain):
        return None
    if found.below > found.above:
        where, remedy = f"below {fit.r_nm[0]:.3g} nm", "lower r_min_nm, or measure to higher q"
    else:
        where, remedy = f"above {fit.r_nm[-1]:.3g} nm", "raise r_max_nm, or measure to lower q"
    if not (certain or settled):
        return Finding("collecting", f"Some {share:.0%} may lie {where}; count on, or {remedy}.")
    return Finding(
        "out_of_range",
        f"About {share:.0%} of the distribution lies outside the reported radii, mostly {where}; "
        f"{remedy}.",
    )
