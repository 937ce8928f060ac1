"""Set-ups: from the instrument's settings to bins, acceptance and binned counts."""
