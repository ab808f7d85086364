"""A learned bot on disk: plain arrays in `policy.npz`, and what they are in `policy.json`. Nothing is unpickled."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.networks import migration
from peaktower.agents.networks.calibration import TowerCorrection
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Layout
from peaktower.evaluators.checks import known_name, user_path
from peaktower.evaluators.files import replacing, write_whole
from peaktower.evaluators.stored import Stored

Arrays = dict[str, NDArray[Any]]

ARRAYS_FILE, DESCRIPTION_FILE = "policy.npz", "policy.json"
#: A torch module plays from this file. Its arrays are kept only to be trained further.
GRAPH_FILE = "policy.onnx"
#: `<game>/<name>/` below it holds the weights that a row of the registry names.
SHIPPED = Path(__file__).parents[1] / "shipped"
MAX_UNPACKED_BYTES = 1 << 31


class Description(Stored):
    """What a set of weights is, and what made it."""

    format: int = 2
    game: str
    #: What plays the arrays: one of the registry's `NETWORKS`, or a user's `module:attribute`.
    network: str
    #: The observation's options, and the fingerprint of the layout that they gave.
    observation: dict[str, bool]
    layout: str
    #: The fingerprint of the rules that the weights were trained under.
    rules: str
    command: str
    seed: int
    steps: int
    cpu_seconds: float
    #: Tower poker values only. It is fitted when their training ends.
    tower_correction: TowerCorrection | None = None

    @classmethod
    def migrated(cls, fields: dict[str, Any], path: Path) -> dict[str, Any]:
        return migration.description(fields, read_arrays(path.with_name(ARRAYS_FILE)))


@dataclass(frozen=True)
class SavedWeights:
    description: Description
    arrays: Arrays
    graph: bytes = b""

    @property
    def game(self) -> str:
        return self.description.game

    @classmethod
    def load(cls, game: str, folder: str | Path) -> Self:
        """Read a run folder. Weights for another game, other rules or another observation are refused."""
        folder = user_path(folder)
        if not (folder / DESCRIPTION_FILE).is_file():
            raise ValueError(f"{folder} holds no {DESCRIPTION_FILE}: it is no run folder, or has no checkpoint yet")
        description = Description.read(folder / DESCRIPTION_FILE)
        if description.game != game:
            raise ValueError(f"the bot in {folder} plays {description.game}, not {game}")
        if description.layout != layout_of(game, description.observation).fingerprint:
            raise ValueError(f"the bot in {folder} was trained on another observation layout than this Peaktower's")
        if description.rules != rules_fingerprint(game):
            raise ValueError(f"the bot in {folder} was trained under other rules of {game} than these: train it again")
        arrays = read_arrays(folder / ARRAYS_FILE)
        if not all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()):
            raise ValueError(f"{folder / ARRAYS_FILE} holds values that are not finite numbers")
        if description.network == "onnx":
            return cls(description, arrays, (folder / GRAPH_FILE).read_bytes())
        return cls(description, migration.arrays(arrays))

    def save(self, folder: Path) -> None:
        write_arrays(folder / ARRAYS_FILE, self.arrays)
        if self.graph:
            write_whole(folder / GRAPH_FILE, self.graph)
        self.description.write(folder / DESCRIPTION_FILE)


def layout_of(game: str, options: Mapping[str, bool]) -> Layout:
    spec = game_spec(game)
    return spec.layout(
        **{known_name(name, spec.observation_options, "observation option"): options[name] for name in options}
    )


def read_arrays(path: Path) -> Arrays:
    try:
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
        with np.load(path, allow_pickle=False) as archive:
            return {name: np.asarray(array) for name, array in archive.items()}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"cannot read {path} as plain arrays: {error}") from None


def write_arrays(path: Path, arrays: Arrays) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)
