"""Randomness as 64-bit keys, for Python and for kernels.

A key is a value, not a generator: `fold(key, i)` derives any number of independent keys, and each gives
one random choice. Nothing is shared, so no result depends on threads, workers or the order of calls.
Deals follow from these functions. They must never change.
"""

import hashlib
import operator
import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit, lowest_bit

Keys = NDArray[np.int64]

# The constants of SplitMix64 (Steele, Lea and Flood, 2014).
_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_SURE_STEPS = 6


def seed_key(seed: int | None, stream: str = "deal") -> int:
    """Turn a seed into a key.

    Args:
        seed: A whole number from 0 up, of any size, or `None` for a fresh key.
        stream: What the key is for. One seed gives unrelated keys for different streams.

    Raises:
        ValueError: The seed is negative or not a whole number.
    """
    try:
        number = secrets.randbits(128) if seed is None else operator.index(seed)
    except TypeError:
        raise ValueError(f"a seed must be a whole number, not {seed!r}") from None
    if number < 0:
        raise ValueError(f"a seed must not be negative, but it is {number}")
    digest = hashlib.blake2b(f"{stream}:{number:x}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def generator_key(rng: np.random.Generator | int | None) -> int:
    """A key drawn from a NumPy generator, or that of a seed."""
    return int(rng.integers(1 << 63)) if isinstance(rng, np.random.Generator) else seed_key(rng, "sample")


@kernel
def fold(key: int, number: int) -> int:
    """Derive a new key from a key and a number. Different numbers give independent keys."""
    mixed = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * _STRIDE
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _FIRST_MIX
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _SECOND_MIX
    return int64(mixed ^ (mixed >> np.uint64(31)))


@kernel
def below(key: int, limit: int) -> int:
    """A random integer from 0 to limit - 1, for a limit under 2**16. The bias is below 2**-31."""
    return ((key & ((1 << 47) - 1)) * limit) >> 47


@kernel
def uniform(key: int) -> float:
    """A random number in [0, 1)."""
    return (key & ((1 << 53) - 1)) / (1 << 53)


@kernel
def nth_bit(mask: int, skipped: int) -> int:
    """The index of the set bit that has `skipped` set bits below it."""
    # The first few steps are always taken, since a loop of random length costs a mispredicted branch.
    for step in range(_SURE_STEPS):
        mask &= mask - (step < skipped)
    for _ in range(skipped - _SURE_STEPS):
        mask &= mask - 1
    return lowest_bit(mask)


@kernel
def random_bit(key: int, mask: int) -> int:
    """The index of one of the set bits, uniformly. The mask must not be empty."""
    return nth_bit(mask, below(key, count_bits(mask)))


@kernel
def shuffle_into(target: NDArray[np.int8], start: int, mask: int, key: int) -> None:
    """Write the indices of the mask's set bits to `target[start:]` in a uniformly random order."""
    for placed, bit in enumerate(each_bit(mask)):
        swapped = start + below(fold(key, placed), placed + 1)
        target[start + placed] = target[swapped]
        target[swapped] = bit


def fold_many(keys: int | Keys, numbers: int | NDArray[Any]) -> Keys:
    """`fold` over one-dimensional arrays. Either argument may be one number."""
    parents, children = (np.array(side, np.int64, ndmin=1) for side in np.broadcast_arrays(keys, numbers))
    _fold_in_place(parents, children)
    return parents


@kernel
def _fold_in_place(keys: Keys, numbers: Keys) -> None:
    for row in range(len(keys)):
        keys[row] = fold(keys[row], numbers[row])


def fold_rows(numbers: NDArray[np.int64]) -> Keys:
    """A key for each row of a table of numbers, which depends on all of them and on their order."""
    keys = np.zeros(len(numbers), np.int64)
    _fold_rows(numbers, keys)
    return keys


@kernel
def _fold_rows(numbers: NDArray[np.int64], keys: Keys) -> None:
    for row in range(len(keys)):
        for number in numbers[row]:
            keys[row] = fold(keys[row], number)
