"""NeXus files of neutron events."""
