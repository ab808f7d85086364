"""The judge: the cost of each move, and the luck of each card."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peaktower.agents.advice.hints import load_adviser
from peaktower.agents.judging.costs import Costs, costs_of
from peaktower.agents.judging.luck import Luck, shipped_luck, values_from
from peaktower.agents.judging.outcomes import deals_of, moves_of
from peaktower.agents.kernel_types import Doubles
from peaktower.agents.loading import label
from peaktower.envs.arrays import Games, Views, as_actions
from peaktower.envs.bots import Bot
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers, States
from peaktower.envs.tower_poker.variants import are_resized
from peaktower.evaluators.keys import Keys, fold_rows

# The positions of so many games are held at a time.
_GAMES_AT_A_TIME = 64


class Judge:
    """Splits each change in a game's value into the player's choice and the luck of the cards.

    Its figures are points in TriPeaks, and shares of a win in tower poker. A cost depends only on the mover's view.
    Luck in tower poker depends on both hands, so never show it to a player during a game.

    Args:
        game: "tripeaks" or "tower-poker".
        bot: It rates the moves, as the adviser of a `hint` does. In a smaller variant it needs values of its own, as
            `cards` has.
        evaluate: What values the positions for the luck: an evaluator as `tree_search` takes one, or a bot's name or
            run folder. By default it is `value-v2` in TriPeaks. In tower poker it is a network that sees both hands,
            with solved endings, and `cards-v1` in the smaller variants. Luck has a mean of zero with any of them.
    """

    def __init__(self, game: str, bot: Any = "value", *, evaluate: Any = None) -> None:
        self._spec, self.game, self._source = game_spec(game), game, bot
        self._own_luck = None if evaluate is None else Luck(values_from(game, evaluate))

    @functools.cached_property
    def bot(self) -> Bot:
        return load_adviser(self.game, self._source)

    def costs(self, views: Views, actions: ArrayLike) -> Costs:
        """The value of each of N movers' views, the cost of playing that action there, and the judge's own move.

        Raises:
            ValueError: An action is illegal, or the bot cannot play this variant.
        """
        if isinstance(views, Views):
            self.check_variant(views.states)
        self.bot.check_batch(views, None)
        return costs_of(self.bot, views, _legal(views, actions))

    def check_variant(self, states: States) -> None:
        """Raise a `ValueError` if it cannot give the costs of moves with the settings of these states."""
        if are_resized(states).any() and not hasattr(self.bot.player, "outcome_values"):
            raise ValueError(
                f"{label(self._source)} has no values of its own in a variant with a smaller board or deck, and so "
                "cannot judge it: choose cards, or a network that plays that variant"
            )
        self.bot.check_variant(states)

    def luck(self, games: Games, actions: ArrayLike) -> Doubles:
        """(N,) the mover's luck with the cards that each action is about to show, and 0 if it shows none.

        Raises:
            ValueError: An action is illegal.
        """
        legal = _legal(self._checked(games), actions)
        luck = self._by_variant(games, lambda measure, rows: measure.of_moves(games[rows], legal[rows]))
        return np.where(games.to_move == 0, luck, -luck) + 0.0

    def deal_luck(self, games: Games, keys: Keys | None = None) -> Doubles:
        """(N,) seat 0's luck with the deal of each game, against a sample of other deals.

        The sample follows from the (N,) `keys`, or else from the deck. A tiny variant has so few decks that single
        games need keys of their own for a mean of exactly zero.
        """
        deals = deals_of(self._checked(games))
        own = fold_rows(deals.states["deck"].astype(np.int64)) if keys is None else as_actions(keys, len(games), "keys")
        return self._by_variant(deals, lambda measure, rows: measure.of_deals(deals[rows], own[rows]))

    def game_luck(self, games: Games, keys: Keys | None = None) -> Doubles:
        """(N,) all of seat 0's luck so far, with the deal's. A result less this is the luck-adjusted result.

        Raises:
            ValueError: A game was not played from its deal.
        """
        luck = np.zeros(len(self._checked(games)))
        for first in range(0, len(games), _GAMES_AT_A_TIME):
            rows = slice(first, first + _GAMES_AT_A_TIME)
            before, actions, numbers = moves_of(games[rows])
            luck[rows] = self.deal_luck(games[rows], None if keys is None else np.asarray(keys)[rows])
            np.add.at(luck, first + numbers, self.luck(before, actions) * (1 - 2 * before.to_move))
        return luck

    def _checked(self, games: Games) -> Games:
        if not isinstance(games, Games) or games.game_type is not self._spec.game:
            raise ValueError(f"luck needs `Games` of {self.game}, such as Games.of([game]), not {games!r:.60}")
        return games

    def _by_variant(self, games: Games, measure: Callable[[Luck, Integers], Doubles]) -> Doubles:
        luck, resized = np.zeros(len(games)), are_resized(games.states)
        for is_resized in np.unique(resized):
            rows = np.flatnonzero(resized == is_resized)
            luck[rows] = measure(self._own_luck or self._shipped(is_resized), rows)
        return luck

    def _shipped(self, is_resized: bool) -> Luck:
        if self._spec.seats == 1 or is_resized:
            return shipped_luck(self.game, "cards-v1" if is_resized else "value-v2")
        from peaktower.agents.judging.open_hands import open_hands_luck  # TriPeaks need not wait for it

        return open_hands_luck()


def _legal(positions: Games | Views, actions: ArrayLike) -> Integers:
    given, masks = as_actions(actions, len(positions), "the actions"), positions.action_mask
    is_legal = (masks[np.arange(len(given)), given % masks.shape[1]] == 1) & (given % masks.shape[1] == given)
    if not is_legal.all():
        raise ValueError(f"the action {given[is_legal.argmin()]} is not legal in row {is_legal.argmin()}")
    return given
