"""The description of each game, for all the code that serves both."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from peaktower.envs.batches.batch import Batch
from peaktower.envs.game import Game, View
from peaktower.envs.layout import Layout
from peaktower.envs.tower_poker import observation as tower_poker_observation
from peaktower.envs.tower_poker import typed as tower_poker_typed
from peaktower.envs.tower_poker.batch import TowerPokerBatch
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.rules import MODES
from peaktower.envs.tripeaks import observation as tripeaks_observation
from peaktower.envs.tripeaks import typed as tripeaks_typed
from peaktower.envs.tripeaks.batch import TriPeaksBatch
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.checks import known_name


@dataclass(frozen=True)
class GameSpec:
    title: str
    seats: int
    game: type[Game[Any]]
    batch: Callable[..., Batch[Any]]
    parse_view: Callable[[str], View[Any]]
    #: The layout that any of the `observation_options` give.
    layout: Callable[..., Layout]
    observation_options: tuple[str, ...]
    #: A deal that is played from every seat scores a whole number up to this, and each counts as `score_unit`.
    most_score: int
    score_unit: float
    score_format: str
    modes: tuple[str, ...] = ()
    #: The keywords that stand for several settings.
    presets: tuple[str, ...] = ()
    #: An interval leaves room for a score that no deal showed, which is taken to lie at most this far from the mean.
    score_reach: float = math.inf

    @property
    def option_choices(self) -> list[dict[str, bool]]:
        """Every way to set the observation's options."""
        choices = itertools.product((False, True), repeat=len(self.observation_options))
        return [dict(zip(self.observation_options, choice, strict=True)) for choice in choices]

    def settings(self, **given: Any) -> dict[str, Any]:
        """All the game's settings, checked, from some of them and perhaps a preset."""
        known = [*self.new().settings, *self.presets]
        return self.new(
            **{known_name(name, known, f"{self.game.name} setting"): given[name] for name in given}
        ).settings

    def new(self, **keywords: Any) -> Game[Any]:
        """A game with these keywords of its class, by default on the deal of seed 0."""
        return self.game(**{"seed": 0} | keywords)


TRIPEAKS = GameSpec(
    title="TriPeaks",
    seats=1,
    game=TriPeaks,
    batch=TriPeaksBatch,
    parse_view=tripeaks_typed.parse_view,
    layout=tripeaks_observation.layout,
    observation_options=("all_open", *tripeaks_observation.OPTIONS),
    most_score=3295,
    score_unit=1,
    score_format=".1f",
    score_reach=1000,  # about what clearing the board is worth
)
TOWER_POKER = GameSpec(
    title="Tower poker",
    seats=2,
    game=TowerPoker,
    batch=TowerPokerBatch,
    parse_view=tower_poker_typed.parse_view,
    layout=tower_poker_observation.layout,
    observation_options=tower_poker_observation.OPTIONS,
    most_score=4,  # half points, from two games
    score_unit=1 / 4,
    score_format=".1%",
    modes=MODES,
    presets=("variant",),
)
GAMES = {spec.game.name: spec for spec in (TRIPEAKS, TOWER_POKER)}


def game_spec(name: object) -> GameSpec:
    return GAMES[known_name(name, GAMES, "game")]
