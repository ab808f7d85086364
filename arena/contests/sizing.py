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
# Where a block's games share luck, a block is one sample. With this many, an interval is hardly wider for that.
_LEAST_SAMPLES = 16


class Habits(NamedTuple):
    """What the size of the blocks depends on, for all the bots of a contest together."""

    are_batched: bool = False
    games_at_once: int = 1
    share_luck: bool = False
    #: The numbers of the bots that call a server.
    callers: tuple[int, ...] = ()

    @classmethod
    def of(cls, entrants: Sequence[Entrant], deals: Deals, time_limit: float | None) -> Self:
        return cls(
            all(entrant.bot.is_batched for entrant in entrants),
            max(entrant.bot.games_at_once for entrant in entrants),
            deals.count > _LEAST_SAMPLES and any(luck.may_share_luck(each, deals, time_limit) for each in entrants),
        )

    def block_size(self, deals: int, lineups: int) -> int:
        rounds: float = max(deals // _BATCH, 1) if self.are_batched else deals
        rounds = min(rounds, max(deals // self.games_at_once, 1), max(_BLOCKS / lineups, _LEAST_ROUNDS))
        return min(math.ceil(deals / (max(rounds, _LEAST_SAMPLES) if self.share_luck else rounds)), MAX_BLOCK)
