"""Whether a player of tower poker who knows both players' last cards can win without looking at the other's moves.

A *plan* fills each of a player's sides from its cards. A plan is *sure* if it reaches its goal against every plan of
the opponent. Most endings have one, and finding it costs far less than a search of the turns does. The player looks
for a plan that beats all the replies found so far, and the opponent for a reply that beats that plan, until one fails.
"""

import math

import numpy as np

from peaktower.agents.kernel_types import Struct, record_dtype
from peaktower.agents.tower_poker.masks import reserve_of
from peaktower.envs.state import State
from peaktower.envs.tower_poker.rules import SEATS, SIDE_SIZE, TOWERS
from peaktower.evaluators.cards import NO_CARD
from peaktower.evaluators.cards.strength import STRONGEST, UNFINISHED, strength_of
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import count_bits, each_bit

#: The most cards, with the joker, that a player may have left to place.
MOST_CARDS = 13
#: In place of a seat, when neither has a sure plan.
NOBODY = -1
ALL_HALF_POINTS = 2 * TOWERS

_MOST_FILLS = math.comb(MOST_CARDS, SIDE_SIZE)
# The half points against each of the rival's plans take one byte of an integer. A byte starts at 128 less the goal,
# so its highest bit tells whether the goal is reached.
_MOST_REPLIES, _EACH_BYTE = 7, 0x01010101010101
_HIGH_BITS = 128 * _EACH_BYTE

PLANS = record_dtype(
    # By seat and tower: each way to fill the side, as its five cards and their strength.
    fills=(np.int64, (SEATS, TOWERS)),
    cards=(np.int64, (SEATS, TOWERS, _MOST_FILLS)),
    strength=(np.int16, (SEATS, TOWERS, _MOST_FILLS)),
    weakest=(np.int64, (SEATS, TOWERS)),
    strongest=(np.int64, (SEATS, TOWERS)),
    found=(np.int64, (SEATS, _MOST_REPLIES, TOWERS)),  # the strengths of the plans found so far
    # By tower, while a plan is sought: the fills that gain half points over the weakest, and the one that is chosen.
    options=(np.int64, TOWERS),
    option_cards=(np.int64, (TOWERS, _MOST_FILLS)),
    option_gain=(np.int64, (TOWERS, _MOST_FILLS)),
    most_gain=(np.int64, TOWERS),
    chosen=(np.int64, TOWERS),
)
Plans = Struct


@kernel
def list_fills(plans: Plans, game: State, seat: int) -> None:
    """Note what the seat's sides can become, in a game whose hidden deck is empty."""
    pool = game.hand[seat] | reserve_of(game, seat)
    if game.face_up != NO_CARD and (seat == game.to_move) != game.placing:
        pool |= 1 << game.face_up
    for tower in range(TOWERS):
        count = _add_fills(plans, seat, tower, 0, game.side[seat, tower], pool, SIDE_SIZE - game.height[seat, tower])
        weakest, strongest = STRONGEST, UNFINISHED
        for fill in range(count):
            plans.strength[seat, tower, fill] = strength = strength_of(plans.cards[seat, tower, fill])
            weakest, strongest = min(weakest, strength), max(strongest, strength)
        plans.fills[seat, tower], plans.weakest[seat, tower], plans.strongest[seat, tower] = count, weakest, strongest


@kernel
def _add_fills(plans: Plans, seat: int, tower: int, count: int, side: int, pool: int, room: int) -> int:
    if room == 0:
        plans.cards[seat, tower, count] = side
        return count + 1
    for _ in range(count_bits(pool) - room + 1):
        lowest_card = pool & -pool
        pool ^= lowest_card
        if room == 1:
            plans.cards[seat, tower, count] = side | lowest_card
            count += 1
        else:
            count = _add_fills(plans, seat, tower, count, side | lowest_card, pool, room - 1)
    return count


@kernel
def sure_seat(plans: Plans, seat: int, goal: int) -> int:
    """The seat if it has a sure plan for `goal` half points, the other if that has one to stop it, or `NOBODY`."""
    at_best = 0
    for tower in range(TOWERS):
        at_best += 1 + np.sign(plans.strongest[seat, tower] - plans.strongest[1 - seat, tower])
    # The one whose strongest hands prevail is the likelier, and is asked first.
    for turn in range(SEATS):
        player = seat ^ turn ^ (at_best < goal)
        if _is_sure(plans, player, goal if player == seat else ALL_HALF_POINTS + 1 - goal):
            return player
    return NOBODY


@kernel
def _is_sure(plans: Plans, seat: int, goal: int) -> bool:
    for tower in range(TOWERS):
        plans.found[1 - seat, 0, tower] = plans.strongest[1 - seat, tower]
    if _find_plan(plans, seat, 1, goal):
        return True
    for replies in range(_MOST_REPLIES):
        if not _find_plan(plans, seat, replies, goal):
            break
        _complete(plans, seat, 0)
        if not _find_plan(plans, 1 - seat, 1, ALL_HALF_POINTS + 1 - goal):
            return True
        _complete(plans, 1 - seat, replies)
    return False


@kernel
def _find_plan(plans: Plans, seat: int, rivals: int, goal: int) -> bool:
    """Choose fills that reach the goal against each of the other seat's first few plans, if there are any."""
    in_use = _EACH_BYTE & ((1 << (8 * rivals)) - 1)
    points, hope = _HIGH_BITS - goal * in_use, 0
    for tower in range(TOWERS):
        least = _half_points(plans, seat, rivals, tower, plans.weakest[seat, tower])
        plans.most_gain[tower] = _half_points(plans, seat, rivals, tower, plans.strongest[seat, tower]) - least
        points, hope = points + least, hope + plans.most_gain[tower]
    if not _is_enough(points + hope):
        return False
    for tower in range(TOWERS):
        least, count = _half_points(plans, seat, rivals, tower, plans.weakest[seat, tower]), 0
        if plans.most_gain[tower]:
            for fill in range(plans.fills[seat, tower]):
                gain = _half_points(plans, seat, rivals, tower, plans.strength[seat, tower, fill]) - least
                plans.option_cards[tower, count], plans.option_gain[tower, count] = plans.cards[seat, tower, fill], gain
                count += gain != 0
        plans.options[tower], plans.chosen[tower] = count, 0
    return _choose(plans, (1 << TOWERS) - 1, 0, points, hope)


@kernel(forceinline=True)
def _half_points(plans: Plans, seat: int, rivals: int, tower: int, strength: int) -> int:
    points = 0
    for rival in range(rivals):
        theirs = plans.found[1 - seat, rival, tower]
        points |= ((strength > theirs) + (strength >= theirs)) << (8 * rival)
    return points


@kernel(forceinline=True)
def _is_enough(points: int) -> bool:
    return (points & _HIGH_BITS) == _HIGH_BITS


@kernel
def _choose(plans: Plans, towers: int, used: int, points: int, hope: int) -> bool:
    """Go through the towers of the mask, those with the fewest options first. They can add `hope` at most."""
    if _is_enough(points) or not _is_enough(points + hope):
        return _is_enough(points)
    tower = -1
    for each in each_bit(towers):
        tower = each if tower < 0 or plans.options[each] < plans.options[tower] else tower
    towers, hope = towers ^ (1 << tower), hope - plans.most_gain[tower]
    for option in range(plans.options[tower]):
        cards, raised = plans.option_cards[tower, option], points + plans.option_gain[tower, option]
        if not cards & used and _is_enough(raised + hope) and _choose(plans, towers, used | cards, raised, hope):
            plans.chosen[tower] = cards
            return True
    return _choose(plans, towers, used, points, hope)


@kernel
def _complete(plans: Plans, seat: int, row: int) -> None:
    """Strengthen the chosen fills with the cards that are left, then fill the other sides, and note the plan."""
    used = needed = 0
    for tower in range(TOWERS):
        used, needed = used | plans.chosen[tower], needed | ((plans.chosen[tower] != 0) << tower)
    for towers in (needed, ((1 << TOWERS) - 1) ^ needed):
        for tower in each_bit(towers):
            used, strongest, best = used ^ plans.chosen[tower], UNFINISHED, 0
            for fill in range(plans.fills[seat, tower]):
                strength = plans.strength[seat, tower, fill] * ((plans.cards[seat, tower, fill] & used) == 0)
                strongest, best = max(strongest, strength), fill if strength > strongest else best
            used, plans.found[seat, row, tower] = used | plans.cards[seat, tower, best], strongest
