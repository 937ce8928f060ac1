"""Whether later data contradict a stop."""

import numpy as np

from sasstream.run.assessment import Assessment, Finding
from sasstream.run.rule.evidence import Evidence

_LATER = "Later data contradict the stop"


def contradiction(stopped: Assessment, now: Evidence, firm: Finding | None) -> str | None:
    """A sentence, if they do. `firm` is the present finding, once it has lasted."""
    then, fit = stopped.estimate, now.estimate
    if stopped.reason != "precise" or then is None:
        return None
    if firm and firm.reason in ("drift", "misfit", "out_of_range", "no_signal"):
        return f"{_LATER}. {firm.message}"
    if stopped.snapshot.model != now.model or not stopped.snapshot.stop.needs_sizes:
        return None
    # Only what lies outside both bands counts, so a fit that has merely sharpened does not.
    lower, upper = (np.interp(then.r_nm, fit.r_nm, end, 0, 0) for end in (fit.lower, fit.upper))
    apart = np.maximum(np.maximum(lower - then.upper, then.lower - upper), 0)
    moved = np.trapezoid(apart, then.r_nm) / 2 > max(then.width / 4, 0.02)
    old, new = then.summary.median_radius_nm, fit.summary.median_radius_nm
    shifted = max(new.lower / old.upper, old.lower / new.upper) > 1.02
    if moved or shifted:
        return f"{_LATER}: the distribution has left its band; use the present result."
    return None
