"""The settings of the method `value`."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from peaktower.agents.games import bots_of
from peaktower.agents.loading import load
from peaktower.agents.networks.afterstates import AfterstateBot
from peaktower.agents.networks.sparse import MAX_WIDTH
from peaktower.agents.networks.value import ValueBot, to_arrays
from peaktower.agents.networks.weights import Arrays
from peaktower.experiments.runs.settings import RunSettings


class Settings(RunSettings):
    BOT_SETTINGS = (*RunSettings.BOT_SETTINGS, "opponent", "start_from", "actor_from")

    #: Units in the value network's first layer. Left out, it is as in any network that the run begins from.
    width: int = Field(default=128, ge=2, le=MAX_WIDTH)
    #: Tower poker: units in the layers of an actor that learns on top of the values. With 0 there is none.
    #: Left out, it too follows `start_from` and `actor_from`.
    actor_width: int = Field(default=0, ge=0, le=MAX_WIDTH)
    #: A `value` bot or run folder to begin from, which may be narrower, and a `ppo` one for the actor.
    start_from: str = ""
    actor_from: str = ""
    #: With an actor: a bot to learn against, in place of self-play.
    opponent: str = ""

    #: Half of them are played while the other half are learned from. Too many for one `batch_size` unsettle the values.
    games_per_round: int = Field(default=256, gt=0, le=50_000)
    batch_size: int = Field(default=1024, gt=0, le=100_000)
    #: Adam's, at first. It falls to zero in a straight line.
    learning_rate: float = Field(default=1e-3, gt=0)
    #: Of the value network, and not of an actor.
    weight_decay: float = Field(default=0.01, ge=0)
    #: λ at the start and at the end. A better network can lean more on its own estimates.
    first_trace: float = Field(default=0.85, ge=0, le=1)
    last_trace: float = Field(default=0.6, ge=0, le=1)
    #: λ of an actor's advantages. It is higher, since the actor is there to mend the values' errors.
    actor_trace: float = Field(default=0.93, ge=0, le=1)
    #: The softmax temperature of self-play, in the unit of the values: points, or results from 0 to 1. An actor is
    #: drawn toward it by a bonus for entropy.
    noise: float = Field(ge=0)
    #: The weight of the tower poker `heuristic`'s values in the choice of a move, in two thirds of the training games
    #: and whenever the finished bot plays. 0 is a pure learner, and `value-v1` has 0.25.
    prior: float = Field(default=0, ge=0)
    #: The share of tower poker games whose hand size is drawn from 1 to 7.
    other_hand_sizes: float = Field(default=0.05, ge=0, le=1)

    @property
    def games_at_once(self) -> int:
        return max(self.games_per_round // 2, 1)

    @property
    def trained_against(self) -> list[str]:
        return [self.opponent] if self.opponent else []

    @property
    def idle(self) -> dict[str, str]:
        idle = super().idle | ({} if self.has_opponent else {"other_hand_sizes": "TriPeaks has no hands"})
        return idle | ({} if self.actor_width else {"actor_trace": "there is no actor without an actor_width"})

    def first_layers(self) -> Arrays:
        layers = _layers_of(self.game, self.start_from, self.actor_from)
        widths = _widths(self.game, layers)
        if widths.get("width", 0) > self.width:
            raise ValueError(f"to begin from {self.start_from}, the width must be at least {widths['width']}")
        if (needed := widths.get("actor_width", self.actor_width)) != self.actor_width:
            raise ValueError(f"to begin from {self.actor_from or self.start_from}, the actor_width must be {needed}")
        return layers

    @classmethod
    def _shape_of_start(cls, game: str, fields: Mapping[str, Any]) -> dict[str, Any]:
        starts = (str(fields.get(name, "")) for name in ("start_from", "actor_from"))
        return {} if fields.keys() >= {"width", "actor_width"} else _widths(game, _layers_of(game, *starts))

    @model_validator(mode="after")
    def _check_support(self) -> Self:
        if self.device != "cpu":
            raise ValueError("the value networks play in compiled code, and so train on the device 'cpu' only")
        if self.is_resized:
            raise ValueError("the value networks need the full board and deck; the method ppo trains on every variant")
        if (self.prior or self.actor_width) and not self.has_opponent:
            raise ValueError("only tower poker has a prior or an actor")
        if self.prior and self.actor_width:
            raise ValueError("an actor takes the place of the prior, so give only one of the two")
        if self.opponent and not self.actor_width:
            raise ValueError("only values with an actor learn against an opponent, so give an actor_width")
        if self.actor_width == 1:
            raise ValueError("actor_width is 0 for no actor, or at least 2")
        return self


def _layers_of(game: str, start_from: str, actor_from: str) -> Arrays:
    layers: Arrays = {}
    if start_from:
        if not isinstance(values := load(game, start_from), ValueBot):
            raise ValueError(f"{start_from} has no learned values")
        layers |= to_arrays(game, values.network, values.network_name)
    if actor_from:
        if not isinstance(actor := load(game, actor_from), AfterstateBot):
            raise ValueError(f"{actor_from} is not a ppo bot whose network reads the afterstates")
        layers |= actor.arrays
    return layers


def _widths(game: str, layers: Arrays) -> dict[str, int]:
    biases = {"width": f"{bots_of(game).value.FIRST_LAYERS[0]}_bias", "actor_width": "move_bias"}
    return {setting: layers[bias].size for setting, bias in biases.items() if bias in layers}
