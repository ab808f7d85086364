"""What a move of tower poker could have shown: the card that is drawn hidden, or the one that replaces a taken card."""

from peaktower.agents.judging.outcomes import swap_into
from peaktower.agents.kernel_types import Doubles
from peaktower.envs.state import State, States
from peaktower.envs.tower_poker import rules
from peaktower.evaluators.cards import DECK_SIZE
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record, count_bits, each_bit

MOST_OUTCOMES = DECK_SIZE


@kernel
def fill_outcomes(game: State, action: int, as_seen: bool, after: States, weights: Doubles) -> int:
    """`as_seen` lists the opponent's secret cards too, so only the mover's views of those outcomes are sound."""
    other, top = 1 - game.to_move, DECK_SIZE - game.hidden_left
    cards = game.hand[other] & ~game.known[other] if as_seen else 0
    for place in range(top, DECK_SIZE):
        cards |= 1 << game.deck[place]
    if game.placing or not game.hidden_left or count_bits(cards) == 1:
        return 0
    for count, card in enumerate(each_bit(cards)):
        copy_record(after[count], game)
        swap_into(after[count], top, card)
        rules.play(after[count], action)
        weights[count] = (card == game.deck[top]) - 1 / count_bits(cards)
    return count_bits(cards)
