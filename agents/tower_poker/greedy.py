"""The `greedy` yardstick: it collects equal ranks and looks no further. It never changes."""

from peaktower.agents.kernel_types import Doubles, has_bit
from peaktower.envs.state import State
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, JOKER, TAKE, TOWERS
from peaktower.evaluators.cards import count_rank, rank_of, ranks_held
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit
from peaktower.evaluators.keys import nth_bit, random_bit

READS_PAST = False
# Q-values are in hundredths, so that ties are exact.
_NEVER = -10_000


@kernel
def choose(view: State, key: int) -> int:
    return _choose_placement(view, key) if view.placing else _choose_draw(view)


@kernel
def fill_worths(view: State, q_values: Doubles) -> None:
    """A placement's value, or 1 for the way of drawing that it prefers and 0 for the other."""
    seat = view.to_move
    if not view.placing:
        for action in each_bit(rules.draw_bits(view)):
            q_values[action] = action == _choose_draw(view)
        return
    for card in each_bit(rules.placeable_cards(view)):
        for tower in each_bit(view.open_towers[seat]):
            q_values[rules.placement(card, tower)] = _q_value(view, card, tower) / 100


@kernel
def _choose_draw(view: State) -> int:
    seat = view.to_move
    collected = view.hand[seat]
    for tower in range(TOWERS):
        collected |= view.side[seat, tower] if has_bit(view.open_towers[seat], tower) else 0
    return TAKE if count_rank(collected, rank_of(view.face_up)) or not rules.is_legal(view, DRAW) else DRAW


@kernel
def _q_value(view: State, card: int, tower: int) -> int:
    side, height = view.side[view.to_move, tower], view.height[view.to_move, tower]
    if card == JOKER:
        return 100 * (5 - count_bits(ranks_held(side))) if height == view.side_size - 1 else -900
    return 1000 * count_rank(side, rank_of(card)) - 100 * height + rank_of(card)


@kernel
def _choose_placement(view: State, key: int) -> int:
    seat, cards = view.to_move, rules.placeable_cards(view)
    best = _NEVER
    # `ties` has a bit for each best pair of a card's place in the hand and a tower.
    ties = 0
    for index, card in enumerate(each_bit(cards)):
        for tower in range(TOWERS):
            value = _q_value(view, card, tower) if has_bit(view.open_towers[seat], tower) else _NEVER
            still_tied = 0 if value > best else ties
            ties = still_tied | ((value >= best) << (TOWERS * index + tower))
            best = max(best, value)
    index, tower = divmod(random_bit(key, ties), TOWERS)
    return rules.placement(nth_bit(cards, index), tower)
