"""The methods of Asahara et al. (2021), to compare the calibrated one with."""
