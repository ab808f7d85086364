"""What a move of TriPeaks could have shown: a stock card, or up to two cards on the board."""

from peaktower.agents.judging.outcomes import swap_into
from peaktower.agents.kernel_types import Doubles
from peaktower.envs.state import State, States
from peaktower.envs.tripeaks import rules
from peaktower.evaluators.cards import ONE_RANK, RANKS, count_rank, rank_of, ranks_held
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit, highest_bit, lowest_bit

MOST_OUTCOMES = RANKS * RANKS


@kernel
def fill_outcomes(game: State, action: int, as_seen: bool, after: States, weights: Doubles) -> int:
    """Suits play no part, so one card stands for its rank. The player has seen all but the hidden cards."""
    copy_record(after[0], game)
    rules.play(after[0], action)
    hidden, unseen, count = rules.hidden_places(game), 0, 0
    shown = hidden & ~rules.hidden_places(after[0])
    if not shown:
        return 0
    for place in each_bit(hidden):
        unseen |= 1 << game.deck[place]
    first, second = lowest_bit(shown), highest_bit(shown)
    for rank in each_bit(ranks_held(unseen)):
        card = lowest_bit(unseen & (ONE_RANK << rank))
        # Where one card shows, the second place is the first again.
        rest = (1 << card) if second == first else unseen ^ (1 << card)
        for other in each_bit(ranks_held(rest)):
            copy_record(after[count], game)
            swap_into(after[count], first, card)
            swap_into(after[count], second, lowest_bit(rest & (ONE_RANK << other)))
            rules.index_ranks(after[count])
            rules.play(after[count], action)
            came = rank == rank_of(game.deck[first]) and other == rank_of(game.deck[second])
            chance = count_rank(unseen, rank) * count_rank(rest, other) / (count_bits(unseen) * count_bits(rest))
            weights[count] = came - chance
            count += 1
    return count
