"""Values for TriPeaks positions in which the player knows some covered cards, or some of the stock.

The networks were trained without such cards, so each move is tried on sampled deals that keep them in their places.
The network plays those deals out, which is too gloomy: after the first move it ignores what is known. The solver
solves some of them, which is too hopeful: it also sees what is not known. A value lies between the two, and the nearer
to the solver's the more is known. If every card is known, it is exact.
"""

import math

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.networks.value import RatedMove, ValueBot
from peaktower.agents.tripeaks.solver import highest_scores
from peaktower.envs.arrays import Games, Views
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.cards import DECK_SIZE, RANKS

_PLAYED_DEALS = 1000
#: With nearly every card known. The fewer are known, the less the solver counts, and the fewer deals it gets.
_SOLVED_DEALS = 48
#: The solver's weight is the known share of the hidden cards, to this power. It was chosen so that the values
#: come near the scores that following them brings.
_POWER = 3


def knows_hidden_cards(view: TriPeaksView) -> bool:
    return any(card is not None for card in _hidden_cards(view))


def rate(view: TriPeaksView, rater: ValueBot, key: int) -> list[RatedMove]:
    """The legal actions by falling value."""
    hidden = _hidden_cards(view)
    trust = (1 - hidden.count(None) / len(hidden)) ** _POWER
    deals = Views.of([view]).sample(_PLAYED_DEALS, seed=key)
    network = ValueBot(rater.game, rater.network)
    solved = deals[: math.ceil(trust * _SOLVED_DEALS)]

    def value(action: int) -> float:
        games, shares = _after(solved, view, action)
        hopeful = float(highest_scores(games.states) @ shares)
        if trust == 1:
            return hopeful
        games, shares = _after(deals, view, action)
        return trust * hopeful + (1 - trust) * float(games.play_out(network)[:, 0] @ shares)

    return sorted(((action, [value(action)]) for action in view.legal_actions()), key=lambda rated: -rated[1][0])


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
