"""sasstream tells a small-angle scattering beamline when it has counted enough."""
