"""Named parts of a flat `int8` observation. Kernels, spaces and the manual's tables all come from these."""

import hashlib
import itertools
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import States

Observations = NDArray[np.int8]
#: In place of a number of moves: the observer has been shown nothing of this game yet.
AFRESH = -1


@dataclass(frozen=True)
class Field:
    """A named range of an observation, such as the cards in the hand."""

    name: str
    shape: tuple[int, ...]
    #: The greatest value. The least is 0.
    high: int
    meaning: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def record_of(fields: tuple[Field, ...]) -> np.dtype[np.void]:
    return np.dtype([(field.name, np.int8, field.shape) for field in fields])


@dataclass(frozen=True)
class Block:
    """One part of an observation: the position itself, or what one option adds.

    The kernel `fill(views, records)` writes the part's fields for each view, into records that start as zeros.
    """

    fields: tuple[Field, ...]
    fill: Callable[[States, NDArray[Any]], None]

    @cached_property
    def record(self) -> np.dtype[np.void]:
        return record_of(self.fields)

    def write(self, views: States, columns: Observations) -> None:
        """Fill in this part's columns of some observations, which start as zeros."""
        self.fill(views, columns.view(self.record)[:, 0])

    def observe(self, views: States) -> Observations:
        self.write(views, observations := np.zeros((len(views), self.record.itemsize), np.int8))
        return observations

    def table(self) -> str:
        """The fields as a Markdown table, as the manual has them. Offsets count from the start of this part."""
        lines, offset = ["| offset | field | shape | most | meaning |", "| ---: | --- | --- | ---: | --- |"], 0
        for field in self.fields:
            shape = " x ".join(map(str, field.shape or (1,)))
            lines.append(f"| {offset} | `{field.name}` | {shape} | {field.high} | {field.meaning} |")
            offset += field.size
        return "\n".join(lines)


def afterstates_block(package: str) -> Block:
    """It holds the bots' own inputs, and so is found by name: this package imports nothing of theirs."""
    block: Block = pkgutil.resolve_name(f"peaktower.agents.{package}.afterstates:BLOCK")
    return block


class Layout:
    """Where each field lies in a flat observation. The position comes first, and any optional parts follow it."""

    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks
        self.fields = tuple(field for block in blocks for field in block.fields)
        self.record = record_of(self.fields)
        self._ends = list(itertools.accumulate(block.record.itemsize for block in blocks))
        #: The length of an observation.
        self.size = self.record.itemsize
        #: A (size,) array of each entry's highest value. The lowest is 0.
        self.high = np.concatenate([np.full(field.size, field.high, np.int8) for field in self.fields])

    @property
    def fingerprint(self) -> str:
        """Identifies the layout, so that stored weights can refuse another."""
        described = [(field.name, field.shape, field.high) for field in self.fields]
        return hashlib.sha256(repr(described).encode()).hexdigest()[:16]

    def observe(self, views: States) -> Observations:
        """The (N, size) observations of an (N,) array of views' states."""
        self.write(views, observations := np.zeros((len(views), self.size), np.int8))
        return observations

    def write(self, views: States, observations: Observations, first_block: int = 0) -> None:
        """Fill in the columns of the blocks from that one on, which start as zeros."""
        for block, end in zip(self.blocks[first_block:], self._ends[first_block:], strict=True):
            block.write(views, observations[:, end - block.record.itemsize : end])

    def decode(self, observation: Observations) -> NDArray[np.void]:
        """The same numbers by field name, as in `layout.decode(observation)["hand"]`.

        Args:
            observation: (..., size) observations.

        Returns:
            A structured array with the shape of the leading axes. Each field has its own shape after those.
        """
        return np.ascontiguousarray(observation, np.int8).view(self.record)[..., 0]

    def slice_of(self, name: str) -> slice:
        """Where a field lies in the flat array.

        Raises:
            ValueError: No field has that name.
        """
        index = [field.name for field in self.fields].index(name)
        start = sum(field.size for field in self.fields[:index])
        return slice(start, start + self.fields[index].size)
