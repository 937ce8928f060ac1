"""Three simulated samples through the Bluesky plan. It needs a daemon with config/minimal.toml.

An optional argument gives the events a second.
"""

import sys

from bluesky import RunEngine
from bluesky.plan_stubs import mv

from sasstream import load_config
from sasstream.bluesky import Advisor, count_enough
from sasstream.bluesky.simulated import SimulatedDetector

SAMPLES = {"gold": "lognormal:4:0.2", "silica": "lognormal:8:0.2", "latex": "lognormal:12:0.25"}

advisor = Advisor()
rate = float(sys.argv[1]) if sys.argv[1:] else 40_000
detector = SimulatedDetector(advisor, load_config("config/minimal.toml"), rate=rate)


def plan():
    for name, sizes in SAMPLES.items():
        yield from mv(detector, sizes)  # a real beamline moves its sample changer here
        yield from count_enough([detector], advisor, longest=60, md={"sample_name": name})


def show(kind, document):
    """Only the last event of each run has no frame."""
    if "detector_events" not in (data := document["data"]):
        print(
            f"{data['sas_run']}: {data['sas_decision']} ({data['sas_reason']}) after "
            f"{data['sas_seconds']:.1f} s, median radius {data['sas_median_radius_nm']:.2f} nm"
        )


RunEngine()(plan(), {"event": show})
