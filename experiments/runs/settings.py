"""The settings that every training method has, and the TOML files that hold them."""

import difflib
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from peaktower.agents.networks.weights import Arrays
from peaktower.envs.batches.threads import usable_cores
from peaktower.envs.games import GAMES, game_spec
from peaktower.envs.tower_poker.variants import Variant, VariantOptions
from peaktower.evaluators.checks import known_name, user_path
from peaktower.evaluators.stored import explain
from peaktower.experiments.runs.methods import METHODS, Method

#: Holds `<method>-<game>-<name>.toml`, where the name is "quick", "variant" or "shipped".
CONFIGS = Path(__file__).parents[1] / "configs"
ALL_MODES = "all"
MAX_CONFIG_BYTES = 20_000
#: The settings that a resumed run may change.
FREE_ON_RESUME = frozenset({"steps", "device", "threads", "torch_threads", "checkpoints"})


class RunSettings(BaseModel):
    """A method's `Settings` adds its own to these."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
    #: The settings that name a bot, or a list of bots. They are stored with the bots' versions.
    BOT_SETTINGS: ClassVar[tuple[str, ...]] = ("validation_opponent",)
    #: The other settings that can name a user's code.
    CODE_SETTINGS: ClassVar[tuple[str, ...]] = ()
    #: The settings that a `start_from` decides, in place of the built-in configs.
    INHERITED: ClassVar[tuple[str, ...]] = ()

    game: str
    #: Tower poker's mode, or "all" for an equal share of each.
    mode: str = ALL_MODES
    #: Tower poker's variant, as `TowerPoker` takes it.
    variant: str | None = None
    towers: int | None = None
    side_size: int | None = None
    ranks: int | None = None
    suits: int | None = None
    hand_size: int | None = None
    open_hands: str | int | None = None
    #: Moves to learn from. A run ends with the first whole rollout that reaches them.
    steps: int = Field(gt=0, le=10**15)
    #: Different seeds share no deals.
    seed: int = Field(default=0, ge=0)
    #: Where torch computes.
    device: str = "cpu"
    #: The cores to play and learn on; by default all, which seeds and trials share. It changes no result.
    threads: int | None = Field(default=None, gt=0, le=1024)
    #: How many threads share each of torch's operations. More speed up a wide network, and round differently.
    torch_threads: int = Field(default=1, gt=0, le=1024)
    #: Evenly spaced. Each adds a point to the learning curve.
    checkpoints: int = Field(default=10, gt=0)
    validation_deals: int = Field(default=1000, gt=1, le=1_000_000)
    #: Whom the learning curve is measured against in tower poker.
    validation_opponent: str = "greedy"

    @property
    def has_opponent(self) -> bool:
        return game_spec(self.game).seats > 1

    @property
    def cores(self) -> int:
        return self.threads or usable_cores()

    @property
    def modes(self) -> tuple[str, ...]:
        return game_spec(self.game).modes if self.mode == ALL_MODES else (self.mode,)

    @property
    def sizes(self) -> dict[str, Any]:
        """Those keywords of a variant that were given."""
        return {name: value for name in VariantOptions.__annotations__ if (value := getattr(self, name)) is not None}

    @property
    def is_resized(self) -> bool:
        return not Variant.of(**self.sizes).is_full_size

    @property
    def title(self) -> str:
        return ", ".join([self.game, *Variant.of(**self.sizes).differences])

    @property
    def games(self) -> list[dict[str, Any]]:
        """The keywords of each game that is trained on."""
        return [{"mode": mode} | self.sizes for mode in self.modes] or [{}]

    @property
    def bots(self) -> list[str]:
        """The names of the bots that the run needs."""
        return [self.validation_opponent, *self.trained_against]

    @property
    def trained_against(self) -> list[str]:
        """The names of the fixed bots that the agent learns against."""
        return []

    @property
    def idle(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with the reason."""
        return {} if self.has_opponent else {"validation_opponent": "TriPeaks has no opponent"}

    def first_layers(self) -> Arrays:
        """What a new run begins from. It raises if they do not fit the settings."""
        return {}

    @classmethod
    def _shape_of_start(cls, game: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that the fields leave to the network that a run begins from. A stored run leaves none."""
        return {}

    def check_start(self) -> None:
        """Raise if what a new run begins from is amiss."""
        self.first_layers()

    def check_saved(self, saved: Arrays) -> None:
        """Raise if a run cannot go on from this state of a checkpoint."""

    def refuse_idle(self, given: Iterable[str]) -> None:
        for name in given:
            if name in self.idle and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"the setting {name} would have no effect: {self.idle[name]}")

    @field_validator("steps", mode="before")
    @classmethod
    def _allow_exponents(cls, steps: object) -> object:
        """People write 2e6, which TOML reads as a float."""
        return int(steps) if isinstance(steps, float) and steps.is_integer() else steps

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        spec = game_spec(self.game)
        if not spec.modes and self.mode != ALL_MODES:
            raise ValueError(f"{spec.title} has no modes")
        known_name(self.mode, (*spec.modes, ALL_MODES), "mode")
        if self.sizes and not spec.presets:
            raise ValueError(f"{spec.title} has no variants, and so no {', '.join(self.sizes)}")
        for keywords in self.games:
            spec.settings(**keywords)
        return self

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Self:
        """Check the settings. A misspelt one is an error."""
        for name in sorted(fields.keys() - cls.model_fields.keys()):
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            advice = f"did you mean {close[0]!r}?" if close else f"the known ones are {', '.join(cls.model_fields)}"
            raise ValueError(f"unknown setting {name!r}; {advice}")
        fields = cls._shape_of_start(known_name(fields.get("game"), GAMES, "game"), fields) | fields
        try:
            return cls(**fields)
        except ValidationError as error:
            raise ValueError(f"bad settings: {explain(error)}") from None


def refuse_changes(
    before: Mapping[str, Any], now: Mapping[str, Any], run: str, free: Collection[str] = FREE_ON_RESUME
) -> None:
    for name in sorted(before.keys() & now.keys()):
        if name not in free and before[name] != now[name]:
            raise ValueError(f"{run} has {name} {before[name]!r}, which cannot become {now[name]!r}")


def built_in_config(method: Method, game: str, config: str | Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in "shipped", or else those in "quick", which also fill in what a user's file leaves out.

    If a smaller board or deck is `given`, the method's config for variants amends "quick".
    """
    names = ["shipped"] if config == "shipped" else ["quick"] + ["variant"] * (not Variant.among(given).is_full_size)
    files = [CONFIGS / f"{method.name}-{game}-{name}.toml" for name in names if method.name in METHODS]
    if config == "shipped" and not files:
        raise ValueError(f"{method.name} has no shipped config: give a TOML file, or defaults in its settings")
    fields = {name: value for file in files if file.exists() for name, value in _read_toml(file).items()}
    inherited = method.settings.INHERITED if given.get("start_from") else ()
    return {name: value for name, value in fields.items() if name not in inherited}


def read_config_file(config: str | Path, game: str) -> dict[str, Any]:
    """What a user's own file says; nothing for "quick" and "shipped"."""
    if config in ("quick", "shipped"):
        return {}
    if not user_path(config).is_file():
        raise ValueError(f"the config {str(config)!r} is neither quick, shipped nor a file")
    fields = _read_toml(user_path(config))
    if fields.get("game", game) != game:
        raise ValueError(f"{config} is a config for {fields['game']}, not {game}")
    return fields


def _read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ValueError(f"{path} is too large for a config: it has over {MAX_CONFIG_BYTES:,} bytes")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"cannot read {path} as TOML in UTF-8: {error}") from None
    except RecursionError:
        raise ValueError(f"cannot read {path}: its values are nested too deeply") from None
