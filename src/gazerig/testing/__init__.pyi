from .contract import TrackerContract as TrackerContract
from .rig import SimulatedTracker as SimulatedTracker
from .rig import VirtualRig as VirtualRig
from .smi import SmiEmulator as SmiEmulator
from .tobii import TobiiEmulator as TobiiEmulator
