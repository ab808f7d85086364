"""Named parts of a flat `int8` observation. Kernels, spaces and the manual's tables all come from these."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.state import States

Observations = NDArray[np.int8]


@dataclass(frozen=True)
class Field:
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
    """Fields that one kernel fills: `fill(views, records)`, where the records start as zeros."""

    fields: tuple[Field, ...]
    fill: Callable[[States, NDArray[Any]], None]

    @cached_property
    def record(self) -> np.dtype[np.void]:
        return record_of(self.fields)

    def observe(self, views: States) -> Observations:
        records = np.zeros(len(views), self.record)
        self.fill(views, records)
        return records.view(np.int8).reshape(len(views), self.record.itemsize)

    def table(self) -> str:
        """The fields in Markdown, as the manual has them. Offsets count from the block's start."""
        lines, offset = ["| offset | field | shape | most | meaning |", "| ---: | --- | --- | ---: | --- |"], 0
        for field in self.fields:
            shape = " x ".join(map(str, field.shape or (1,)))
            lines.append(f"| {offset} | `{field.name}` | {shape} | {field.high} | {field.meaning} |")
            offset += field.size
        return "\n".join(lines)


class Layout:
    """A game's base block and the optional ones that follow it."""

    def __init__(self, *blocks: Block) -> None:
        self.blocks = blocks
        self.fields = tuple(field for block in blocks for field in block.fields)
        self.record = record_of(self.fields)
        self.size = self.record.itemsize
        self.high = np.concatenate([np.full(field.size, field.high, np.int8) for field in self.fields])

    @property
    def fingerprint(self) -> str:
        """Identifies the layout, so that stored weights can refuse another."""
        described = [(field.name, field.shape, field.high) for field in self.fields]
        return hashlib.sha256(repr(described).encode()).hexdigest()[:16]

    def observe(self, views: States) -> Observations:
        """(N, size) for N views' states."""
        parts = [block.observe(views) for block in self.blocks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def decode(self, observation: Observations) -> NDArray[np.void]:
        """The same numbers by name: `layout.decode(observation)["hand"]`. Leading axes are kept."""
        return np.ascontiguousarray(observation, np.int8).view(self.record)[..., 0]

    def slice_of(self, name: str) -> slice:
        """Where a field lies in the flat array."""
        index = [field.name for field in self.fields].index(name)
        start = sum(field.size for field in self.fields[:index])
        return slice(start, start + self.fields[index].size)
