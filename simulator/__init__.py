"""A simulated participant: reader, eye and sensor."""
