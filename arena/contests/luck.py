"""Finding out by trial games whether a bot would have the same luck in every block, or in all the games of one.

Intervals take the deals to be independent. The generators that a bot holds are seeded anew for each block, but one that
is home-made cannot be told from any other number. It shows in that games go otherwise after another game, of their
block or of an earlier one, while a new block changes nothing. The trial's games always share the same calls of the bot,
since it may draw its luck from all the keys of a call.
"""

import contextlib
from functools import partial

import numpy as np

from peaktower.agents.loading import label, reads_its_seed
from peaktower.arena.contests.deals import Deals
from peaktower.arena.contests.lockstep import Lockstep
from peaktower.arena.referees.contents import digest_of
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import BOT_ERRORS, LOADING_SECONDS
from peaktower.arena.workers.processes import watch
from peaktower.envs.bots import new_games

# A trial has this share of a match's deals, within the two bounds.
_SHARE, _FEWEST, _MOST = 1 / 16, 8, 128
# Luck that a block's games share shows in any of them, so a few are enough.
_SHARING_GAMES = 3

REMEDY = (
    "would have the same luck in every block of deals, so no interval would be true: its moves depend on something "
    "that it keeps from game to game, such as a home-made generator, numbers drawn in advance or a list shuffled in "
    "place. Draw from `self.rng` for each move and keep nothing that was drawn, or enter a class or a factory that "
    "takes `seed` and starts from that. A bot that is meant to learn as it plays can do so if you enter the "
    "object, with workers=0"
)
_MADE_AT_RANDOM = (
    "plays differently each time that it is made, as a network with random weights does, so no interval would be true. "
    "To measure all that it can become, let its class or factory take `seed` and start from that. To measure one such "
    "bot, enter the object, or have its code seed its generator"
)


def repeats_its_luck(entrant: Entrant, deals: Deals, time_limit: float | None, *, restarts: bool) -> bool:
    """For a bot whose contents change as it plays. If it `restarts`, blocks begin with the bot as it was made."""
    if not entrant.twin():
        return False
    count = int(np.clip(deals.count * _SHARE, _FEWEST, _MOST))
    numbers = range(deals.count + 1, deals.count + 1 + count)
    rivals = _rivals(deals)

    def moves(twin: Entrant, numbers: range = numbers, key: int = 0) -> list[int]:
        games = Lockstep(deals, numbers, [twin, *rivals], time_limit=time_limit, leading=len(numbers) - count)
        games.play(key, afresh=False)
        return list(games.moves_digests()[-count:])

    def new(seed: int = 0) -> Entrant:
        twin = entrant.twin()
        assert twin
        twin.renew(seed)
        return twin

    def after_a_block() -> list[int]:
        moves(used := new(), range(numbers.stop, numbers.stop + 1))
        return moves(used)

    # A difference counts only if it comes again, since a bot that watches the time may differ by chance.
    starts_anew, longer = restarts or entrant.factory, range(numbers.start - 1, numbers.stop)
    try:
        first = moves(used := new())
        if (later := moves(new(), longer)) != first:
            repeats = moves(new(1) if starts_anew else used, key=1) == first
            if repeats and moves(new() if starts_anew else used, longer) == later:
                return True
        # With its known generators held still, a bot that has played before shows any others.
        if not starts_anew or (later := after_a_block()) == first:
            return False
        return moves(new(1)) == first and after_a_block() == later
    except BOT_ERRORS:  # the real games will show the bot's fault
        return False


def check_making(entrant: Entrant, deals: Deals, time_limit: float | None) -> None:
    """Refuse a bot whose play depends on what it drew when it was made, since every block would have the same draw."""
    if not entrant.is_users or entrant.makes_calls:
        return
    _limit(time_limit, LOADING_SECONDS)
    try:
        if not (other := entrant.made_again(other_luck=True)) or digest_of(other.bot) == digest_of(entrant.bot):
            return
        # Not the entrant itself, since a script may have changed the modules that it was made from.
        alike = entrant.made_again(other_luck=False) or entrant
        first, second, again = (_trial(each.twin(), deals, time_limit, _FEWEST) for each in (alike, other, alike))
    except BOT_ERRORS:  # it can be made only once, or the real games will show its fault
        return
    if first == again != second:
        raise ValueError(f"{label(entrant.source)} {_MADE_AT_RANDOM}")


def draws_to_begin(entrant: Entrant, time_limit: float | None) -> bool:
    """Whether a bot draws when it is told that games begin. A block's games all begin in one call."""
    if not (entrant.is_users and entrant.bot.keeps_memory) or entrant.makes_calls or not (twin := entrant.twin()):
        return False
    _limit(time_limit)
    with contextlib.suppress(*BOT_ERRORS), twin.playing(0, afresh=False) as bot, new_games(bot, _SHARING_GAMES):
        pass
    return bool(twin.states and twin.states[0] != twin.states[-1])


def may_share_luck(entrant: Entrant, deals: Deals, time_limit: float | None) -> bool:
    """Whether one draw could touch all the games of a block: one made with the bot, or one made for a whole call.

    A bot that draws only for single games plays the same from one seed whether they share its calls or not, and
    leaves its generators in the same states. Those also show a draw that changes a move too seldom to be seen.
    """
    if entrant.factory and reads_its_seed(entrant.source):
        return True
    if not (entrant.is_users and entrant.bot.is_batched) or entrant.makes_calls:
        return False
    used, apart = entrant.twin(), entrant.twin()
    if not (used and apart) or "rng" in getattr(entrant.bot, "extras", ()):  # a function's `rng` serves a whole call
        return True
    before, moves = digest_of(used.bot), partial(_trial, deals=deals, time_limit=time_limit, games=_SHARING_GAMES)
    try:
        if (first := moves(used)) != moves(apart, singly=True) or used.states != apart.states:
            return True
        # A bot that changes as it plays may keep what it has drawn.
        return digest_of(used.bot) != before and any(moves(entrant.twin(), key=key) != first for key in (1, 2, 3))
    except BOT_ERRORS:  # the real games will show the bot's fault
        return True


def _trial(
    twin: Entrant | None, deals: Deals, time_limit: float | None, games: int, key: int = 0, *, singly: bool = False
) -> list[int]:
    """What stands for the moves in some games beyond the match's own."""
    assert twin
    twin.asks_singly = singly
    played = Lockstep(deals, range(deals.count, deals.count + games), [twin, *_rivals(deals)], None, time_limit)
    played.play(key, afresh=False)
    return list(played.moves_digests())


def _rivals(deals: Deals) -> list[Entrant]:
    return [Entrant(deals.game, "random", 0)] * (deals[0].engine.rules.SEATS - 1)


def _limit(time_limit: float | None, more: float = 0) -> None:
    if time_limit:
        watch(time_limit + more)
