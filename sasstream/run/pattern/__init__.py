"""How the counts lie round each ring: what shows a hot pixel, or an oriented sample."""
