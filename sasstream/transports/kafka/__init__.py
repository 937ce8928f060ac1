"""Neutron events from Kafka."""
