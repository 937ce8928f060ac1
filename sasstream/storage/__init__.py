"""The journals, one a run, and the folder that holds them."""
