"""TriPeaks observations as the `ppo` network reads them. Shipped weights depend on every number here.

The features only rearrange the observation: each play sees the ranks from its own card, counted in the
direction in which it moves. Those that come from the `lookahead` option are zero without it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.agents.kernel_types import Struct, Structs
from peaktower.agents.v1.moves import Moves, features_dtype, flat, legal_moves
from peaktower.envs.layout import Observations
from peaktower.envs.state import Integers
from peaktower.envs.tripeaks import observation
from peaktower.envs.tripeaks.rules import ACTIONS, DRAW, SLOTS, STOCK_SIZE
from peaktower.evaluators.cards import RANKS
from peaktower.evaluators.compiling import kernel

PART = features_dtype(
    *("stock_left", "last_draws", "streak", "cards_left", "cards_up", "longest_chain", "fitting", "fitting_unseen"),
    *("ranks_reached", "unseen_reached"),
    present=SLOTS,
    face_up=SLOTS,
)
MOVE = features_dtype(
    *("left_present", "right_present", "left_up", "right_up", "chain", "shorter_by", "turns_up"),
    action=ACTIONS,
    ranks_up=RANKS,
    ranks_unseen=RANKS,
    ranks_turn_up=RANKS,
    neighbour_distance=RANKS // 2 + 1,
)
#: One record of `PART` and `MOVE`, and one decoded observation.
Part = Struct
Move = Struct
Seen = Struct


def describe(observations: Observations, masks: NDArray[Any]) -> Moves:
    """The features of N observations, with `lookahead` or without, and of the moves that their masks allow."""
    layout = observation.layout(lookahead=True)
    padded = np.zeros((len(observations), layout.size), np.int8)
    padded[:, : observations.shape[1]] = observations
    seen = layout.decode(padded)
    position, action = legal_moves(masks, len(seen), ACTIONS)
    parts, moves = np.zeros(len(seen), PART), np.zeros(len(action), MOVE)
    _describe_all(seen, position, action, parts, moves)
    return Moves(flat(parts)[:, None], flat(moves), position, action, np.zeros_like(action))


@kernel
def _describe_all(seen: Structs, positions: Integers, actions: Integers, parts: Structs, moves: Structs) -> None:
    for row in range(len(seen)):
        _describe_board(parts[row], seen[row])
    for index in range(len(moves)):
        _describe_move(moves[index], seen[positions[index]], parts[positions[index]], actions[index])


@kernel
def _describe_board(out: Part, now: Seen) -> None:
    out.stock_left, out.last_draws = 2 * now.stock_left / STOCK_SIZE, max(4 - now.stock_left, 0) / 2
    out.streak = now.streak / 4
    for slot in range(SLOTS):
        out.present[slot], out.face_up[slot] = now.present[slot], now.face_up[slot]
        out.cards_left += now.present[slot] / 8
        out.cards_up += now.face_up[slot] / 4
        out.longest_chain = max(out.longest_chain, now.chain[slot] / 2)
    for rank in range(RANKS):
        if now.face_up_ranks[(rank + 1) % RANKS] or now.face_up_ranks[(rank + RANKS - 1) % RANKS]:
            out.ranks_reached += 1 / 8
            out.unseen_reached += now.unseen_ranks[rank] / 16
    out.fitting = (now.face_up_ranks[1] + now.face_up_ranks[RANKS - 1]) / 2
    out.fitting_unseen = (now.unseen_ranks[1] + now.unseen_ranks[RANKS - 1]) / 4


@kernel
def _rank_at(now: Seen, slot: int) -> int:
    """The rank of a slot's card, counted from that of the open card."""
    rank = 0
    for candidate in range(RANKS):
        rank += candidate * now.slot_rank[slot, candidate]
    return rank


@kernel
def _describe_move(out: Move, now: Seen, board: Part, action: int) -> None:
    out.action[action] = 1
    if action == DRAW:
        return
    # A card that fits is one rank up or down. Multiplying by that step mirrors the ranks for a move that goes down.
    step = _rank_at(now, action)
    for ahead in range(RANKS):
        rank = step * (ahead + 1) % RANKS
        out.ranks_up[ahead], out.ranks_unseen[ahead] = now.face_up_ranks[rank], now.unseen_ranks[rank] / 2 - 1
    left, right = max(action - 1, 0), min(action + 1, SLOTS - 1)
    out.left_present, out.right_present = now.present[left], now.present[right]
    out.left_up, out.right_up = now.face_up[left], now.face_up[right]
    out.chain, out.turns_up = now.chain[action] / 2, now.turns_up[action]
    out.shorter_by = 2 * (board.longest_chain - out.chain)
    for slot in range(SLOTS):
        if now.face_up[slot] and slot != action:
            ahead = (step * _rank_at(now, slot) + RANKS - 1) % RANKS
            out.ranks_turn_up[ahead] += now.turns_up[slot]
            out.neighbour_distance[min(ahead, RANKS - ahead)] += abs(slot - action) == 1
