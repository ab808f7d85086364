"""Values for TriPeaks positions in which the player knows some covered cards, or some of the stock.

If few cards are unknown, the values are exact. Otherwise each move is tried on sampled deals that keep the known cards
in their places, since the networks were trained without such cards. The network plays those deals out, which is too
gloomy: after the first move it ignores what is known. The solver solves some of them, which is too hopeful: it also
sees what is not known. A value lies between the two, and the nearer to the solver's the more is known.
"""

import math

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.networks.value import Ratings, ValueBot
from peaktower.agents.tripeaks import last_cards
from peaktower.agents.tripeaks.solver import highest_scores
from peaktower.envs.arrays import Games, Views
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.cards import DECK_SIZE, RANKS

#: The moves of a hint share this much work: so many cards in the deals that the network plays, or in those that are
#: solved. Each of the two gets as much of its allowance as it has weight.
_PLAYED_CARDS, _SOLVED_CARDS = 80_000, 800
_MOST_PLAYED, _MOST_SOLVED = 1000, 48
#: The solver's weight is the known share of the hidden cards, to this power. It was chosen so that the values
#: come near the scores that following them brings.
_POWER = 3


def knows_hidden_cards(view: TriPeaksView) -> bool:
    return any(card is not None for card in _hidden_cards(view))


def rate(view: TriPeaksView, rater: ValueBot, key: int) -> Ratings:
    ending = last_cards.solve(view.state)
    values = ending.values if ending else _estimates(view, rater, key)
    return Ratings(
        sorted(((action, [value]) for action, value in values.items()), key=lambda move: -move[1][0]), ending
    )


def _estimates(view: TriPeaksView, rater: ValueBot, key: int) -> dict[int, float]:
    hidden, actions = _hidden_cards(view), view.legal_actions()
    trust, cards = (1 - hidden.count(None) / len(hidden)) ** _POWER, len(actions) * (len(view.board) + view.stock_left)
    deals, network = Views.of([view]).sample(_MOST_PLAYED, seed=key), ValueBot(rater.game, rater.network)
    played = deals[: math.ceil((1 - trust) * _PLAYED_CARDS / cards)]
    solved = deals[: math.ceil(trust * min(_SOLVED_CARDS / cards, _MOST_SOLVED))]

    def value(action: int) -> float:
        games, shares = _after(solved, view, action)
        hopeful = float(highest_scores(games.states) @ shares)
        games, shares = _after(played, view, action)
        return trust * hopeful + (1 - trust) * float(games.play_out(network)[:, 0] @ shares)

    return {action: value(action) for action in actions}


def _hidden_cards(view: TriPeaksView) -> list[int | None]:
    face_up = view.face_up_slots
    return [*(card for slot, card in view.board.items() if slot not in face_up), *view.stock]


def _after(deals: Games, view: TriPeaksView, action: int) -> tuple[Games, NDArray[np.float64]]:
    """The deals that differ in the ranks still in play, after the action, and the share that each stands for."""
    in_play = [*view.board, *range(DECK_SIZE - view.stock_left, DECK_SIZE)]
    _, rows, counts = np.unique(deals.states["deck"][:, in_play] % RANKS, axis=0, return_index=True, return_counts=True)
    games = deals[rows]
    games.play(np.full(len(games), action))
    return games, counts / len(deals)
