"""What joins an engine to a host or a sensor."""
