"""Frames of area detectors: image files, Eiger HDF5 and the DECTRIS streams."""
