"""From an address to an open tracker: drivers, emulators, the simulation and replay."""
