"""Every random generator comes from a seed, split by who and what it is for."""

import hashlib

import numpy as np


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A generator that depends on `seed` and `purpose` alone, such as `(7, "p01", "sensor")`."""
    return np.random.Generator(np.random.SFC64(int.from_bytes(_digest(16, seed, *purpose), "little")))


def reseeded(stream: np.random.Generator, seed: int, *purpose: str | int) -> np.random.Generator:
    """Start a `random_stream` afresh for another purpose. Making a new one and handing it to numba is far slower."""
    state = {"state": np.frombuffer(_digest(32, seed, *purpose), "<u8")}
    stream.bit_generator.state = {"bit_generator": "SFC64", "state": state, "has_uint32": 0, "uinteger": 0}
    return stream


def _digest(size: int, *parts: str | int) -> bytes:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=size).digest()
