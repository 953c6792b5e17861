"""One recording session: its rig, its journal, resuming it and stopping it."""
