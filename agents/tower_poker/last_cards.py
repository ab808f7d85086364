"""Exact values in tower poker, from the last draw but one.

Every card ends with one of the players, so an ending follows from the cards that the mover gains. At the last draw, a
player who takes leaves the other all the unseen cards, and so knows the result of taking. It takes if that wins and
draws if that loses, just as one who saw the last card would. So nobody gains by a sight of the hidden cards there, and
the only belief that counts is the mover's. Any earlier, the opponent's choices rest on what it believes in turn.
"""

import functools
import math
import threading
from collections.abc import Sequence

import numpy as np

from peaktower.agents.endings import Belief, Ending
from peaktower.agents.kernel_types import Doubles, Floats, has_bit
from peaktower.agents.tower_poker import endgame
from peaktower.agents.tower_poker.endgame import UNSOLVED, EndgameWorkspace
from peaktower.agents.tower_poker.plans import NOBODY, PLANS, Plans, list_fills, sure_seat
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, FIRST_PLACEMENT, TAKE, TOWERS, WINNING_HALF_POINTS
from peaktower.evaluators.cards import FULL_DECK, NO_CARD, cards_in
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record

#: By seat: its mean result in the endings that have no sure plan, in which it helps to place last.
_WITHOUT_PLAN = (0.1, 0.9)
_memory = threading.local()


class Endings:
    """The mover's results after each of some placements, by the cards that it gains from the draws.

    Without placements, there is one result for each gain. The solver gets `nodes` positions for all of them together.
    """

    def __init__(self, view: State, placements: Sequence[int], nodes: int) -> None:
        self.view, self.actions, self.nodes = view, np.array(placements or [TAKE]), nodes
        #: Whether the nodes have been enough so far.
        self.solved = True
        self.of = functools.cache(lambda gain: self.table(np.array([gain]))[0])

    def table(self, gains: Integers) -> Floats:
        """(gains, placements). A gain is a mask, and a card of the hand in it goes to the opponent instead."""
        if not hasattr(_memory, "work"):
            _memory.work = np.zeros(2, rules.STATE), np.zeros(1, PLANS)[0], endgame.new_workspace()
        results = np.zeros((len(gains), len(self.actions)), np.float32)
        self.nodes = _solve_endings(self.view, gains, self.actions, results, self.nodes, *_memory.work)
        self.solved &= UNSOLVED not in results
        results[results == UNSOLVED] = _WITHOUT_PLAN[self.view["to_move"]]
        return results


def can_be_exact(view: State) -> bool:
    return bool(view["hidden_left"] <= 2 - view["placing"])


def placements(view: State, cards: int = 0) -> list[int]:
    """Those that the mover could make if it held these cards as well."""
    towers = cards_in(view["open_towers"][view["to_move"]])
    return [rules.placement(card, tower) for card in cards_in(rules.placeable_cards(view) | cards) for tower in towers]


def solve(view: State, belief: Doubles, nodes: int) -> Ending:
    """For a view that `can_be_exact`. Its values are estimates if the nodes run out."""
    unseen, hidden = rules.unseen_cards(view), int(view["hidden_left"])
    face_up, by_last_card = 0 if view["face_up"] == NO_CARD else 1 << int(view["face_up"]), {}
    if hidden == 2:
        endings = Endings(view, placements(view, unseen | face_up), nodes)
        values = _last_draw_but_one(endings, belief, face_up)
    elif hidden == 1:
        endings = Endings(view, placements(view) if view["placing"] else [], nodes)
        by_last_card = _last_draw(endings, face_up)
        weights = [_weight(view, belief, card) for card in cards_in(unseen)]
        values = {action: float(np.average([*each.values()], weights=weights)) for action, each in by_last_card.items()}
    else:
        endings = Endings(view, placements(view) if view["placing"] else [], nodes)
        values = dict(
            zip(endings.actions.tolist(), endings.of(0 if view["placing"] else face_up).tolist(), strict=True)
        )
    is_even = len({belief[card] for card in cards_in(unseen)}) == 1 or unseen.bit_count() == hidden
    used = Belief.NONE if not hidden else Belief.UNIFORM if is_even else Belief.TELLS
    # Rounding must neither part equal values nor hide a certainty.
    values = {action: round(value, 12) for action, value in values.items()}
    return Ending(values, used if endings.solved else None, by_last_card=by_last_card)


def _last_draw(endings: Endings, face_up: int) -> dict[int, dict[int, float]]:
    """By action, the result for each card that the last may be."""
    unseen, actions = cards_in(rules.unseen_cards(endings.view)), endings.actions.tolist()
    if endings.view["placing"]:
        results = _before_their_draw(endings, 0, face_up, unseen, np.arange(len(actions))).T
    else:
        actions, gains = [DRAW, TAKE], ([1 << card for card in unseen], [face_up] * len(unseen))
        results = np.array([[endings.of(gain)[0] for gain in each] for each in gains])
    return {action: dict(zip(unseen, row, strict=True)) for action, row in zip(actions, results.tolist(), strict=True)}


def _last_draw_but_one(endings: Endings, belief: Doubles, face_up: int) -> dict[int, float]:
    """The mover sees one more card, and must then choose one placement for all that the last card may be."""
    view, totals, weight = endings.view, {DRAW: 0.0, TAKE: 0.0}, 0.0
    unseen = rules.unseen_cards(view)
    for card in cards_in(unseen):
        last_cards = cards_in(unseen ^ (1 << card))
        weights = np.array([_weight(view, belief, card, last) for last in last_cards])
        weight += weights.sum()
        for action, gain, left in ((DRAW, 1 << card, face_up), (TAKE, face_up, 1 << card)):
            columns = np.flatnonzero(np.isin(endings.actions, placements(view, gain)))
            totals[action] += (weights @ _before_their_draw(endings, gain, left, last_cards, columns)).max()
    return {action: float(total / weight) for action, total in totals.items()}


def _before_their_draw(endings: Endings, gain: int, face_up: int, last_cards: list[int], columns: Integers) -> Floats:
    """(last cards, columns): the results of placements after which the opponent has the last draw."""
    view, seat = endings.view, endings.view["to_move"]
    if_drawn = endings.of(gain | face_up)[columns]
    if_taken = np.array([endings.of(gain | (1 << card))[columns] for card in last_cards])
    results: Floats = np.minimum(if_taken, if_drawn)
    # Where taking ties the game, the opponent has a real choice. It counts the cards that it has not seen alike.
    secret = int(view["hand"][seat] & ~view["known"][seat]) | (gain & rules.unseen_cards(view))
    secret *= not rules.is_open(view, seat)
    for row, place in np.argwhere((if_taken == 0.5) & (if_drawn != 0.5)):
        last, (placed, _) = 1 << last_cards[row], rules.card_and_tower(endings.actions[columns[place]])
        gains = [(gain | face_up | last) ^ (1 << card) for card in cards_in((secret & ~(1 << placed)) | last)]
        gambles = np.mean([endings.of(each)[columns[place]] for each in gains]) < 0.5
        results[row, place] = if_drawn[place] if gambles else 0.5
    return results


def _weight(view: State, belief: Doubles, *deck: int) -> float:
    """That of the opponent's hand, if these are the hidden cards."""
    return math.prod(float(belief[card]) for card in cards_in(rules.unseen_cards(view)) if card not in deck)


@kernel
def _solve_endings(
    view: State,
    gains: Integers,
    actions: Integers,
    results: Floats,
    nodes: int,
    games: States,
    plans: Plans,
    solver: EndgameWorkspace,
) -> int:
    """Both players get their cards at once. Returns the nodes that are left."""
    game, after, seat = games[0], games[1], view.to_move
    solver.counters[0].search += 1
    loose = FULL_DECK
    for tower in range(TOWERS):
        loose &= ~(view.side[0, tower] | view.side[1, tower])
    for row in range(len(gains)):
        copy_record(game, view)
        game.hand[seat] ^= gains[row]
        game.hand[1 - seat] = loose ^ game.hand[seat]
        game.face_up, game.hidden_left, game.placing = NO_CARD, 0, True
        list_fills(plans, game, 1 - seat)
        list_fills(plans, game, seat)
        # A plan that keeps the mover from even a tie does so after any placement.
        if sure_seat(plans, seat, TOWERS) == 1 - seat:
            continue
        for column, action in enumerate(actions):
            copy_record(after, game)
            if action >= FIRST_PLACEMENT:
                if not has_bit(rules.placeable_cards(game), rules.card_and_tower(action)[0]):
                    continue
                rules.play(after, action)
                list_fills(plans, after, seat)
            sure = sure_seat(plans, seat, WINNING_HALF_POINTS)
            if sure == seat or (sure != NOBODY and sure_seat(plans, seat, TOWERS) == sure):
                results[row, column] = sure == seat
            elif nodes > 0:
                results[row, column] = endgame.related_result(after, seat, solver, nodes)
                nodes = solver.counters[0].nodes_left
            else:
                results[row, column] = UNSOLVED
    return nodes
