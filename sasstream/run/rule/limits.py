"""What ends a run, or keeps it going, whatever the fit says."""

from sasstream.run.snapshot import Snapshot


def limit(snapshot: Snapshot) -> str | None:
    """The limit that is reached, as a sentence."""
    stop, done = snapshot.stop, snapshot.in_segment
    if stop.max_seconds and done.seconds >= stop.max_seconds:
        return f"The limit of {stop.max_seconds:g} s is reached."
    if stop.max_events and done.events >= stop.max_events and not snapshot.undeclared_totals:
        return f"The limit of {stop.max_events:,} events is reached."
    return None


def lack(snapshot: Snapshot) -> str | None:
    """What is wrong with the input, so that no finding holds, as a sentence."""
    if snapshot.undeclared_totals:
        return (
            "The batches look like running totals, which would count events many times; "
            "start a new run and mark them cumulative."
        )
    if snapshot.unlit:
        return "Waiting for monitor counts (kind `monitor`), which give the incident spectrum."
    if snapshot.lagging:
        return f"Waiting for banks that are behind the others: {', '.join(snapshot.lagging)}."
    if snapshot.awaiting:
        names = " and ".join(map(repr, snapshot.awaiting))
        return f"There are no counts of {names} on this set-up yet; measure it, or amend the name."
    return None


def obstacle(snapshot: Snapshot) -> str | None:
    """Why nothing but a limit may stop the run yet, as a sentence."""
    stop, done = snapshot.stop, snapshot.in_segment
    if done.seconds < stop.min_seconds:
        return f"The target is met; counting on to min_seconds = {stop.min_seconds:g}."
    if done.batches < stop.min_batches:
        return f"The target is met; counting on to min_batches = {stop.min_batches}."
    return lack(snapshot)
