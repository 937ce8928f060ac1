"""A decision in words. It imports nothing heavy, so that `status` starts fast."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

_NOTABLE = 0.015
_FIGURES = {
    "median_radius_nm": ("median radius", " nm"),
    "mean_radius_nm": ("mean radius", " nm"),
    "spread": ("spread", ""),
}


def describe(decision: Mapping[str, Any]) -> str:
    """A few lines from the JSON form of a decision or a result."""
    head = f"{decision['run']}: {decision['decision']} ({decision['reason']})"
    if decision.get("message"):
        head += f". {decision['message']}"
    return "\n".join([head, *(f"  {name:<15} {text}" for name, text in _rows(decision))])


def _rows(decision: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    get = decision.get
    if not get("valid", True):
        yield "warning", "later data contradict the stop"
    if get("batches") or get("events"):
        yield "counted", _progress(decision)
    if get("outside"):
        yield "outside", f"{get('outside'):,} events were masked or beyond the q range"
    if get("missing_batches"):
        yield "missing", many(decision["missing_batches"], "batch", "es")
    if get("stopped_at"):
        yield "stopped at", _progress(decision["stopped_at"])
    if get("width") is not None:
        target = f" (target {get('threshold'):g})" if get("threshold") else ""
        yield "band width", f"{get('width'):.3g}{target}"
    for key, (name, unit) in _FIGURES.items():
        if figure := (get("summary") or {}).get(key):
            yield name, _interval(figure, unit)
    yield from _findings(decision)
    if get("chi2") is not None:
        yield "chi2 per point", f"{get('chi2'):.3g} over {get('points'):,} points"
    if decision["decision"] == "continue" and get("eta_events"):
        yield "still needed", _amount(decision["eta_events"], get("eta_seconds"))


def _findings(result: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """What the fit learned beside the sizes, where it is large enough to matter."""
    get = result.get
    if get("log_spread") is not None:
        yield "peak width", f"{get('log_spread'):.3g} in ln r (half the 16–84% range)"
    if get("volume_fraction"):
        yield "volume fraction", _interval(result["volume_fraction"])
    if crowding := get("crowding"):
        yield "crowding", _interval(crowding["volume_fraction"], " by volume")
        yield "hard radius", _interval(crowding["radius_nm"], " nm")
    if get("visible_nm"):
        yield "visible radii", "{:.3g} to {:.3g} nm".format(*result["visible_nm"])
    for side in ("below", "above"):
        if (share := get(f"share_{side}") or 0) >= _NOTABLE:
            yield f"{side} the range", f"{share:.0%} of the distribution is not reported"
    if law := get("power_law"):
        yield "low-q upturn", f"q^-{law['exponent']:.2g}"
    if get("background_scales"):
        scales = ", ".join(f"{scale:.3f}" for scale in result["background_scales"])
        yield "background", f"scaled by {scales}"
    for key, kind in (("systematic_error", "from point to point"), ("smooth_error", "smooth in q")):
        if (error := get(key) or 0) >= _NOTABLE:
            yield "extra error", f"{error:.1%}, {kind}"
    if before := get("before_drift"):
        yield "before drift", _progress(before)
        if before["summary"]:
            yield "median then", _interval(before["summary"]["median_radius_nm"], " nm")
    elif get("last_good_batch") is not None:
        yield "before drift", many(result["last_good_batch"], "batch", "es")


def describe_plan(plan: Mapping[str, Any]) -> str:
    """From the JSON form of a plan."""
    trials, assumed = plan["trials"], plan["assumed"]
    lines = [
        "Assuming q from {q_min:g} to {q_max:g} 1/nm, {acceptance} acceptance, q_smear {q_smear:g} "
        "and background {background:g}:".format_map(
            assumed | assumed["bins"] | assumed["instrument"]
        ),
        f"  {'beam':>9} {'events':>18} {'band width':>11} {'median radius':>14}",
    ]
    for step in plan["steps"]:
        beam, error = duration(step["seconds"]), f"±{step['median_radius']:.1%}"
        lines.append(f"  {beam:>9} {step['events']:18,} {step['width']:11.3g} {error:>14}")
    for reason, count in Counter(trial["reason"] for trial in trials).most_common():
        alike = [trial for trial in trials if trial["reason"] == reason]
        first, middle, last = alike[0], alike[count // 2], alike[-1]
        if reason == "precise":
            span = f"{duration(first['seconds'])} to {duration(last['seconds'])}"
            what = (
                f"reach the target after {_amount(middle['events'], middle['seconds'])} ({span})."
            )
        else:
            what = f"miss it in {duration(middle['seconds'])} ({reason}). {middle['message']}"
        lines.append(f"{count} of {len(trials)} trials {what}")
    if summary := trials[len(trials) // 2]["summary"]:
        found, guess = _interval(summary["median_radius_nm"], " nm"), assumed["median_radius_nm"]
        lines.append(f"The middle trial finds a median radius of {found}, for {guess:.4g} nm.")
    return "\n".join(lines)


def _amount(events: float, seconds: float | None) -> str:
    """A forecast, to the two digits that it can claim."""
    rounded = float(f"{events:.2g}")
    return f"about {rounded:,.0f} events" + (f", {duration(seconds)}" if seconds else "")


def _progress(figures: Mapping[str, Any]) -> str:
    events = many(figures["events"], "event")
    seconds = f", {duration(figures['seconds'])}" if figures.get("seconds") else ""
    return f"{events} in {many(figures['batches'], 'batch', 'es')}{seconds}"


def many(count: int, word: str, ending: str = "s") -> str:
    return f"{count:,} {word}{ending * (count != 1)}"


def _interval(figure: Mapping[str, float | None], unit: str = "") -> str:
    value, lower, upper = (_number(figure[end]) for end in ("value", "lower", "upper"))
    return f"{value}{unit} (95%: {lower} to {upper})"


def _number(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.4g}"


def duration(seconds: float) -> str:
    """In seconds, minutes or hours."""
    if seconds < 600:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
