"""Devices, emulated at their wire or their SDK, and their faults."""
