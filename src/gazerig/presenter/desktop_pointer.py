"""Where the mouse is on the desktop, whichever program's window it is over."""

import ctypes
from functools import cache
from typing import Any

import pygame


def desktop_pointer() -> tuple[int, int]:
    if pygame.display.get_driver() != "x11":
        return pygame.mouse.get_pos(desktop=True)
    # SDL asks X again only after a device has moved, and so misses a remote desktop's pointer, or a script's.
    library, display, root = _x_server()
    window, x, y, other = ctypes.c_ulong(), ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    library.XQueryPointer(display, root, *map(ctypes.byref, (window, window, x, y, other, other, other)))
    return x.value, y.value


@cache
def _x_server() -> tuple[Any, ctypes.c_void_p, ctypes.c_ulong]:
    library = ctypes.CDLL("libX11.so.6")
    library.XOpenDisplay.restype, library.XDefaultRootWindow.restype = ctypes.c_void_p, ctypes.c_ulong
    display = ctypes.c_void_p(library.XOpenDisplay(None))
    return library, display, ctypes.c_ulong(library.XDefaultRootWindow(display))
