"""A learned bot on disk: plain arrays in `policy.npz`, and what they are in `policy.json`. Nothing is unpickled."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from peaktower.agents.calibration import TowerCorrection
from peaktower.envs.bots import Bot
from peaktower.envs.fingerprints import rules_fingerprint
from peaktower.envs.games import game_spec
from peaktower.envs.layout import Layout
from peaktower.evaluators.checks import known_module, known_name, user_path
from peaktower.evaluators.files import replacing, write_whole

Arrays = dict[str, NDArray[Any]]

ARRAYS_FILE, DESCRIPTION_FILE = "policy.npz", "policy.json"
#: `<game>/<kind>-v<number>/` below it holds each shipped bot.
SHIPPED = Path(__file__).parent / "shipped"
MAX_UNPACKED_BYTES = 1 << 31


class Stored(BaseModel):
    """A JSON file with a format version. A subclass raises the default when its format changes."""

    format: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            version, known = Stored.model_validate(fields).format, cls.model_fields["format"].default
            if version > known:
                raise ValueError(f"it has format {version}, and this Peaktower reads up to {known}; upgrade it")
            return cls.model_validate(fields)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"cannot read {path}: {explain(error)}") from None

    def write(self, path: Path) -> None:
        write_whole(path, f"{self.model_dump_json(indent=2)}\n")


class Description(Stored):
    """What a set of weights is, and what made it."""

    game: str
    #: The module of `peaktower.agents` whose `from_weights` plays the arrays.
    kind: str
    #: The observation's options, and the fingerprint of the layout that they gave.
    observation: dict[str, bool]
    layout: str
    #: The fingerprint of the rules that the weights were trained under.
    rules: str | None = None
    command: str
    seed: int
    steps: int
    cpu_seconds: float
    #: Tower poker values only, once `experiments/calibration.py` has fitted it.
    tower_correction: TowerCorrection | None = None


@dataclass(frozen=True)
class SavedWeights:
    description: Description
    arrays: Arrays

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
        if (description.rules or game_spec(game).first_rules) != rules_fingerprint(game):
            raise ValueError(f"the bot in {folder} was trained under other rules of {game} than these: train it again")
        arrays = read_arrays(folder / ARRAYS_FILE)
        if not all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()):
            raise ValueError(f"{folder / ARRAYS_FILE} holds values that are not finite numbers")
        return cls(description, arrays)

    def save(self, folder: Path) -> None:
        write_arrays(folder / ARRAYS_FILE, self.arrays)
        self.description.write(folder / DESCRIPTION_FILE)

    def bot(self, seed: int | None = 0, **options: Any) -> Bot:
        return known_module(self.description.kind, "peaktower.agents", "from_weights(", "kind of weights").from_weights(
            self, seed, **options
        )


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


def explain(error: Exception) -> str:
    """An error in one line, pydantic's too."""
    if not isinstance(error, ValidationError):
        return str(error)
    problems = (".".join(map(str, problem["loc"])) + f": {problem['msg']}" for problem in error.errors())
    return "; ".join(problem.replace("Value error, ", "").removeprefix(": ") for problem in problems)
