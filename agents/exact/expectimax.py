"""Exact values in the variants of tower poker, wherever no opponent has to guess.

An opponent who still has a card hidden from it chooses by what it believes, and no value is exact without knowing that.
So the search gives up at such a turn. It succeeds if the hidden deck runs out first, if the opponent has no turn left,
or if both hands are open. Each card that the mover has not seen is taken to be as likely as any other.
"""

import numpy as np

from peaktower.envs.state import UNHIDDEN, Integers, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.rules import FIRST_PLACEMENT
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit


def variant_values(view: TowerPokerView, nodes: int) -> dict[int, float] | None:
    """Each legal action's expected result from 0 to 1, or `None` if it is not exact or needs more than `nodes`."""
    stack, nodes_left = np.zeros(rules.MAX_MOVES + 1, rules.STATE), np.array([nodes])
    stack[0] = view.state
    stack[0]["viewer"] = UNHIDDEN
    values = {action: _value(stack, 0, action, view.to_move, nodes_left) for action in view.legal_actions()}
    # Rounding must not part equal values.
    return None if nodes_left[0] < 0 else {action: round(value, 12) for action, value in values.items()}


@kernel
def _value(stack: States, depth: int, action: int, seat: int, nodes_left: Integers) -> float:
    """The seat's result after an action in `stack[depth]`. It means nothing once `nodes_left` is negative."""
    game, after, total = stack[depth], stack[depth + 1], 0.0
    brings_a_card = action < FIRST_PLACEMENT and game.hidden_left > 0
    cards = rules.unseen_cards(game) if brings_a_card else 1
    for card in each_bit(cards):
        nodes_left[0] -= 1
        copy_record(after, game)
        after.deck[DECK_SIZE - max(game.hidden_left, 1)] = card if brings_a_card else NO_CARD
        rules.play(after, action)
        if after.hidden_left == 0:
            after.hand[1 - seat] |= rules.unseen_cards(after)
        elif after.to_move != seat and not (after.over or (rules.is_open(after, 0) and rules.is_open(after, 1))):
            nodes_left[0] = -1
        if nodes_left[0] < 0:
            return 0.0
        if after.over:
            total += rules.result(after, seat)
            continue
        # The mover's own result. Nothing beats a sure win, so the other moves are then left out.
        best = 0.0
        for choice in each_bit(rules.placeable_cards(after) if after.placing else rules.draw_bits(after)):
            for tower in each_bit(after.open_towers[after.to_move] if after.placing else 1):
                if best < 1 and nodes_left[0] >= 0:
                    following = rules.placement(choice, tower) if after.placing else choice
                    value = _value(stack, depth + 1, following, seat, nodes_left)
                    best = max(best, value if after.to_move == seat else 1 - value)
        total += best if after.to_move == seat else 1 - best
    return total / count_bits(cards)
