"""Time-of-flight neutron instruments."""
