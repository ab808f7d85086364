"""How many deals a block has. It never depends on the workers or the time, so that one seed gives one result."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from peaktower.arena.contests import luck
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.lockstep import MAX_BLOCK
from peaktower.arena.referees.entrants import Entrant

# Enough blocks to keep many cores busy with slow bots.
_BLOCKS, _LEAST_ROUNDS = 128, 8
# With so many games in a call, the call itself costs little beside them.
_BATCH = 400
#: Where a block's games share luck, a block is one sample. With this many, an interval is hardly wider for that.
LEAST_SAMPLES = 16


class Habits(NamedTuple):
    """What the size of the blocks depends on, for all the bots of a contest together."""

    are_batched: bool = False
    games_at_once: int = 1
    share_luck: bool = False
    #: The numbers of the bots that call a server.
    callers: tuple[int, ...] = ()

    @classmethod
    def of(cls, entrants: Sequence[Entrant], deals: Deals, time_limit: float | None) -> Self:
        tried = entrants if deals.count > LEAST_SAMPLES else ()
        for entrant in tried:
            luck.check_making(entrant, deals, time_limit)
        # A block then has only one draw, so a true interval needs many blocks.
        draws_once = any(luck.draws_to_begin(entrant, time_limit) for entrant in tried)
        return cls(
            all(entrant.bot.is_batched for entrant in entrants) and not draws_once,
            max(entrant.bot.games_at_once for entrant in entrants),
            draws_once or any(luck.may_share_luck(entrant, deals, time_limit) for entrant in tried),
        )

    def block_size(self, deals: int, lineups: int) -> int:
        rounds: float = max(deals // _BATCH, 1) if self.are_batched else deals
        rounds = min(rounds, max(deals // self.games_at_once, 1), max(_BLOCKS / lineups, _LEAST_ROUNDS))
        return min(math.ceil(deals / (max(rounds, LEAST_SAMPLES) if self.share_luck else rounds)), MAX_BLOCK)
