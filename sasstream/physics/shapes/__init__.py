"""How one particle scatters, averaged over its orientations. A shape is only these two."""

from sasstream.physics.shapes.choice import intensity, volume

__all__ = ["intensity", "volume"]
