"""A Bluesky device and plan. They need the `bluesky` extra."""

from sasstream.formats.extras import require

require("bluesky", "bluesky")

from sasstream.bluesky.device import Advisor  # noqa: E402
from sasstream.bluesky.plan import count_enough  # noqa: E402

__all__ = ["Advisor", "count_enough"]
