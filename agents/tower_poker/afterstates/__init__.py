"""The `afterstates` option of tower poker's observation: a row of inputs for each legal move, and for each tower.

Rows describe the position after the move, as the mover sees it. No input names a suit or a tower. A tower's chances
come from two models that the other bots already use: the `heuristic`'s tuned one, and the *supply* model of the value
network, which asks only whether the cards will come. The `heuristic`'s bonuses and its choice of move play no part.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import NO_NAN, Doubles, Floats, Struct, Structs, record_dtype
from peaktower.agents.networks.digits import HIGHEST, level, listing_fields, write_digits
from peaktower.agents.tower_poker import heuristic
from peaktower.agents.tower_poker.afterstates import rows
from peaktower.agents.tower_poker.afterstates.rows import MOVE, OTHERS, TOWER, WHOLE
from peaktower.agents.tower_poker.heuristic import V1_WEIGHTS, log_odds_against, majority_log_odds, minority_chance
from peaktower.agents.tower_poker.heuristic.odds import fill_outlook
from peaktower.agents.tower_poker.masks import reserve_of
from peaktower.agents.tower_poker.value import features
from peaktower.envs.layout import Block, Field
from peaktower.envs.state import Integers, State, States
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.rules import DRAW, JOKER, MOST_LEGAL, TAKE, TOWERS
from peaktower.envs.tower_poker.variants import require_full_size
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import clear_record, copy_record, each_bit

#: The block's bytes by the names of the single inputs.
RECORD = np.dtype(
    [
        ("moves", np.int8),
        ("action", np.int8, (MOST_LEGAL, 2)),
        ("tower_of", np.int8, MOST_LEGAL),
        ("whole", WHOLE, 1),
        ("tower", TOWER, TOWERS),
        ("move", MOVE, MOST_LEGAL),
    ]
)
#: A network gets each byte times this.
INPUT_SCALE = 0.01

_TUNED, _SUPPLY = 0, 1
_NO_CARDS, _NO_SIDE = 0, -1
WORKSPACE = record_dtype(
    heuristic=(heuristic.WORKSPACE, 1),
    context=(features.CONTEXT, 1),
    assessed=np.int64,  # our side that both models weighed last, as all the empty ones are alike
    others=(OTHERS, TOWERS + 1),
    # By each model, the towers' chances: as they stand, once a card is set aside, and after each move.
    standing=(np.float64, (2, TOWERS)),
    without=(np.float64, (2, TOWERS)),
    after=(np.float64, (MOST_LEGAL, 2, TOWERS)),
    # By each model, after each move: the chance of a minority of the towers, and the log-odds of a majority.
    minority=(np.float64, (2, MOST_LEGAL)),
    log_odds=(np.float64, (2, MOST_LEGAL)),
    tuned=(np.float32, (MOST_LEGAL, TOWERS)),  # each tower's tuned chance after each move, left for a critic
)
Workspace = Struct
#: One `RECORD`.
Described = Struct


class Afterstates(NamedTuple):
    """The M legal moves of N positions, in order of position and then of action. Inputs lie from 0 to 1.27."""

    #: (M,) each move's position, its action, and the tower that it changes most.
    position: Integers
    action: Integers
    tower: Integers
    #: (M, move inputs), (N, 5, tower inputs) and (N, whole inputs).
    moves: Floats
    towers: Floats
    whole: Floats


@kernel(apart=True)
def describe(out: Described, work: Workspace, view: State) -> int:
    """Fill in a record for the mover's view, and count the moves. Rows past the last move are left as they were."""
    seat = int64(view.to_move)
    count = int64(0) if view.placing else _describe_draws(out, work, view)
    heuristic.prepare(view, V1_WEIGHTS, int64(_NO_CARDS), int64(_NO_CARDS), work.heuristic[0])
    features.set_context(work.context[0], view, int64(features.PLACE if view.placing else DRAW))
    work.assessed = _NO_SIDE
    if view.placing:
        rows.sum_up_sides(work.others, work.context[0], view)
    for tower in range(TOWERS):
        row = out.tower[tower]
        clear_record(row)
        _weigh_tower(work.standing, work, view, tower, int64(_NO_CARDS), reserve_of(view, seat))
        rows.describe_ours(row, work, view, tower, int64(_NO_CARDS), reserve_of(view, seat), work.standing)
        rows.describe_theirs(row.theirs, work, view, tower)
    for tower in range(TOWERS):
        out.tower[tower].pivotal = level(2 * _pivotal(work.standing[_TUNED], tower))
        out.tower[tower].supply_pivotal = level(2 * _pivotal(work.standing[_SUPPLY], tower))
    before, supply_before = majority_log_odds(work.standing[_TUNED]), majority_log_odds(work.standing[_SUPPLY])
    rows.describe_whole(out.whole[0], work, view, _chance(before), _chance(supply_before))
    if view.placing:
        count = _describe_placements(out, work, view, before, supply_before)
    else:
        _finish_draws(out, work, view, count, before)
    _compare_moves(out, work, count)
    out.moves = count
    return count


@kernel
def _weigh_tower(chances: Doubles, work: Workspace, view: State, tower: int, added: int, reserve: int) -> None:
    """Put both models' chances in a (2, 5) array. What they found out about our side stays in the workspace."""
    tuned, context, side = work.heuristic[0], work.context[0], view.side[view.to_move, tower] | added
    if side != work.assessed:
        work.assessed = side
        features.assess_both(context.ours[0], context.ours[1], side, reserve, context.supply[features.US])
        fill_outlook(tuned.ours[0], side, tuned.supply[view.to_move])
    chances[_SUPPLY, tower] = rows.supply_chance(context, view, tower, side, reserve)
    chances[_TUNED, tower] = heuristic.chance_at(tuned, tower)


@kernel
def _describe_placements(out: Described, work: Workspace, view: State, before: float, supply_before: float) -> int:
    context, without, count = work.context[0], work.without, int64(0)
    _copy_chances(without, work.standing)  # The hand makes no difference to a full side.
    for card in each_bit(rules.placeable_cards(view)):
        heuristic.set_aside(view, V1_WEIGHTS, work.heuristic[0], card)
        added, reserve = features.set_aside(context, view, card)
        work.assessed = _NO_SIDE
        for tower in each_bit(view.open_towers[view.to_move]):
            _weigh_tower(without, work, view, tower, int64(_NO_CARDS), reserve)
        missed = _root(before - majority_log_odds(without[_TUNED]))
        supply_missed = _root(supply_before - majority_log_odds(without[_SUPPLY]))
        for tower in each_bit(view.open_towers[view.to_move]):
            _copy_chances(work.after[count], without)
            _weigh_tower(work.after[count], work, view, tower, added, reserve)
            move = _list_move(out, count, rules.placement(card, tower), tower)
            move.joker, move.missed, move.supply_missed = level(card == JOKER), missed, supply_missed
            rows.describe_ours(move, work, view, tower, added, reserve, work.after[count])
            rows.describe_move(move, work, view, tower, added)
            count += 1
    return count


@kernel
def _describe_draws(out: Described, work: Workspace, view: State) -> int:
    """What depends on who gets the face-up card. Taking is described at the tower that gains most from the card."""
    seat, tuned, offered, nothing = int64(view.to_move), work.heuristic[0], 1 << view.face_up, int64(_NO_CARDS)
    heuristic.prepare(view, V1_WEIGHTS, nothing, offered, tuned)
    for tower in range(TOWERS):
        tuned.chance[tower] = heuristic.tower_chance(view, tuned, tower, nothing)
    heuristic.prepare(view, V1_WEIGHTS, offered, nothing, tuned)
    features.set_context(work.context[0], view, int64(TAKE))
    most, last, work.assessed = int64(0), int64(rules.is_legal(view, DRAW)), _NO_SIDE
    after = work.after[last]
    for tower in range(TOWERS):
        _weigh_tower(after, work, view, tower, nothing, reserve_of(view, seat))
        if after[_TUNED, tower] - tuned.chance[tower] > after[_TUNED, most] - tuned.chance[most]:
            most = tower
    take = _list_move(out, last, int64(TAKE), most)
    take.takes = HIGHEST
    _weigh_tower(after, work, view, most, nothing, reserve_of(view, seat))
    rows.describe_ours(take, work, view, most, nothing, reserve_of(view, seat), after)
    rows.sum_up_sides(work.others, work.context[0], view)
    rows.describe_move(take, work, view, most, nothing)
    return last + 1


@kernel
def _finish_draws(out: Described, work: Workspace, view: State, count: int, before: float) -> None:
    """The rest, once the towers are described as they stand. A hidden draw leaves them so."""
    take, tower = out.move[count - 1], int64(out.tower_of[count - 1])
    take.denied = _root(before - majority_log_odds(work.heuristic[0].chance))
    if count > 1:
        draw = _list_move(out, int64(0), int64(DRAW), tower)
        draw.draws = HIGHEST
        copy_record(draw.ours, out.tower[tower].ours)
        copy_record(draw.contest, out.tower[tower].contest)
        rows.describe_move(draw, work, view, tower, int64(_NO_CARDS))
        _copy_chances(work.after[0], work.standing)


@kernel(forceinline=True)
def _list_move(out: Described, row: int, action: int, tower: int) -> Struct:
    write_digits(out.action[row], action)
    out.tower_of[row] = tower
    clear_record(out.move[row])
    return out.move[row]


@kernel(forceinline=True)
def _copy_chances(target: Doubles, source: Doubles) -> None:
    for model in range(2):
        for tower in range(TOWERS):
            target[model, tower] = source[model, tower]


@kernel(fastmath=NO_NAN)
def _compare_moves(out: Described, work: Workspace, count: int) -> None:
    """What follows from the chances after each move. In short loops, the processor works on several moves at once."""
    for row in range(count):
        move, tower, after = out.move[row], np.uint64(out.tower_of[row]), work.after[row]
        move.gain, move.loss = _gain_and_loss(after[_TUNED, tower] - work.standing[_TUNED, tower])
        move.supply_gain, move.supply_loss = _gain_and_loss(after[_SUPPLY, tower] - work.standing[_SUPPLY, tower])
        minority, supply_minority = minority_chance(after[_TUNED]), minority_chance(after[_SUPPLY])
        move.majority, move.supply_majority = level(1 - minority), level(1 - supply_minority)
        work.minority[_TUNED, row], work.minority[_SUPPLY, row] = minority, supply_minority
        for each in range(TOWERS):
            work.tuned[row, each] = after[_TUNED, each]
    # Moves differ by less than a byte can show of a chance, so each also gets its distance from the highest.
    highest = supply_highest = -np.inf
    for row in range(count):
        for model in range(2):
            work.log_odds[model, row] = log_odds_against(work.minority[model, row])
        highest = max(highest, work.log_odds[_TUNED, row])
        supply_highest = max(supply_highest, work.log_odds[_SUPPLY, row])
    for row in range(count):
        move, tuned, supply = out.move[row], work.log_odds[_TUNED, row], work.log_odds[_SUPPLY, row]
        move.near, move.behind = level(1 - (highest - tuned)), _root(highest - tuned)
        move.supply_near, move.supply_behind = level(1 - (supply_highest - supply)), _root(supply_highest - supply)


@kernel
def _pivotal(chances: Doubles, tower: int) -> float:
    """The chance that the other towers split two and two, so that this one decides the game."""
    none, one, two = 1.0, 0.0, 0.0
    for other in range(TOWERS):
        won = 0.0 if other == tower else chances[other]
        none, one, two = none * (1 - won), one * (1 - won) + none * won, two * (1 - won) + one * won
    return two


@kernel(forceinline=True)
def _gain_and_loss(change: float) -> tuple[int, int]:
    size = _root(4 * abs(change))
    return size * (change > 0), size * (change < 0)


@kernel(forceinline=True, fastmath=NO_NAN)
def _root(difference: float) -> int:
    """A byte for a number from 0 to 4, with the finest steps near 0."""
    return level(0.5 * math.sqrt(max(difference, 0.0)))


@kernel(forceinline=True)
def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@kernel
def _describe_all(views: States, records: Structs, work: Structs) -> None:
    for row in range(len(views)):
        if rules.can_move(views[row]):
            describe(records[row], work[0], views[row])


def _fill(views: States, records: NDArray[Any]) -> None:
    require_full_size(views, "the option afterstates")
    _describe_all(views, records.view(RECORD), np.zeros(1, WORKSPACE))


BLOCK = Block(
    (
        *listing_fields(MOST_LEGAL),
        Field("tower_of", (MOST_LEGAL,), TOWERS - 1, "the tower that each move changes most"),
        Field(
            "whole_inputs", (WHOLE.itemsize,), HIGHEST, "the time, the points, the hand and the chance of a majority"
        ),
        Field("tower_inputs", (TOWERS, TOWER.itemsize), HIGHEST, "each tower's two sides and chances, as they stand"),
        Field(
            "move_inputs", (MOST_LEGAL, MOVE.itemsize), HIGHEST, "that tower, the hand and the chances after the move"
        ),
    ),
    _fill,
)


def unpack(records: Structs) -> Afterstates:
    """For (N,) records of `BLOCK`, or with its fields and fewer rows."""
    position, row = np.nonzero(np.arange(records["action"].shape[1]) < records["moves"][:, None])
    high, low = records["action"][position, row].astype(np.int64).T
    inputs = (records["move_inputs"][position, row], records["tower_inputs"], records["whole_inputs"])
    scaled = (np.multiply(some, INPUT_SCALE, dtype=np.float32) for some in inputs)
    return Afterstates(
        position, (HIGHEST + 1) * high + low, records["tower_of"][position, row].astype(np.int64), *scaled
    )
