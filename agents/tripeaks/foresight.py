"""Values for TriPeaks positions in which the player knows some covered cards, or some of the stock.

The networks were trained without such cards, so each move is tried on sampled deals that keep them in their places.
The network plays those deals out, which is too gloomy: after the first move it ignores what is known. The solver
solves some of them, which is too hopeful: it also sees what is not known. A value lies between the two, and the nearer
to the solver's the more is known. If every card is known, it is exact.
"""

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.tripeaks.solver import highest_scores
from peaktower.agents.value import RatedMove, ValueBot
from peaktower.envs.arrays import Games, Views
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.evaluators.cards import RANKS

_PLAYED_DEALS = 1000
#: With nearly every card known. The fewer are known, the less the solver counts, and the fewer deals it gets.
_SOLVED_DEALS = 48
#: The solver's weight is the known share of the hidden cards, to this power.
_POWER = 2


def knows_hidden_cards(view: TriPeaksView) -> bool:
    return any(card is not None for card in _hidden_cards(view))


def rate(view: TriPeaksView, rater: ValueBot, key: int) -> list[RatedMove]:
    """The legal actions by falling value."""
    hidden = _hidden_cards(view)
    trust = (1 - hidden.count(None) / len(hidden)) ** _POWER
    deals = Views.of([view]).sample(_PLAYED_DEALS, seed=key)
    network = ValueBot(rater.game, rater.network)
    values = {}
    for action in view.legal_actions():
        values[action] = 0.0
        if trust < 1:
            played, shares = _after(deals, action)
            values[action] += (1 - trust) * float(played.play_out(network)[:, 0] @ shares)
        solved, shares = _after(deals[: int(np.ceil(trust * _SOLVED_DEALS))], action)
        values[action] += trust * float(highest_scores(solved.states) @ shares)
    return [(action, [values[action]]) for action in sorted(values, key=lambda action: -values[action])]


def _hidden_cards(view: TriPeaksView) -> list[int | None]:
    face_up = view.face_up_slots
    return [*(card for slot, card in view.board.items() if slot not in face_up), *view.stock]


def _after(deals: Games, action: int) -> tuple[Games, NDArray[np.float64]]:
    """The deals that differ in more than suits, after the action, and the share that each stands for."""
    _, rows, counts = np.unique(deals.states["deck"] % RANKS, axis=0, return_index=True, return_counts=True)
    games = deals[rows]
    games.play(np.full(len(games), action))
    return games, counts / len(deals)
