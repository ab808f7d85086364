"""Many games of tower poker, stepped together."""

from typing import Any, ClassVar

from peaktower.envs.batches.batch import Batch, Seeds
from peaktower.envs.batches.episodes import RANDOM_SEAT, EpisodeKernels
from peaktower.envs.bots import Bot
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.variants import VariantOptions, require_full_size
from peaktower.evaluators.checks import whole_number


class TowerPokerBatch(Batch[TowerPoker]):
    """Many games of tower poker, stepped together in compiled code. `Batch` has the methods.

    Args:
        num_envs: The number of games.
        mode: "classic", or the joker modes "wild", "split" and "random".
        seed: One seed for the batch, one for each game, or `None` for fresh deals.
        reward: "win" pays 1, 0 or -1 at the end. "points" pays that for each tower as it is decided.
        full_board: Play on until the board is full, even after the winner is certain.
        cards: Observe each card's place and when it came there, in place of the plain observation.
        history: Add the moves so far to the observation.
        recall: Add those, the order of the hidden draws and the variant, which gives perfect recall.
        afterstates: Add what the learned bots know of the position after each legal move. It needs the full game.
        opponent: A bot, or its name, that plays the other seat. Without one, the caller plays both seats.
        seat: The caller's seat against the opponent: 0, 1 or, by default, a random one in each game.
        **options: The variant, as `TowerPoker` takes it, and those of `Batch`, such as `autoreset`.

    Raises:
        ValueError: An argument is out of range, or a seat is given without an opponent.
    """

    __slots__ = ()
    kernels = EpisodeKernels(TowerPoker.engine)
    deal_fields: ClassVar = {"deck": "deck", "jokers": "joker"}
    setting_fields: ClassVar = ["mode", "cards", "hand_size", "towers", "side_size", "open_hands", "full_board"]

    def __init__(
        self,
        num_envs: int,
        mode: str = "classic",
        *,
        seed: Seeds = None,
        reward: str = "win",
        full_board: bool = False,
        cards: bool = False,
        history: bool = False,
        recall: bool = False,
        afterstates: bool = False,
        opponent: Bot | str | None = None,
        seat: int | str | None = None,
        **options: Any,
    ) -> None:
        variant = {name: options.pop(name, None) for name in VariantOptions.__annotations__}
        game = TowerPoker(mode, seed=0, full_board=full_board, **variant)
        blocks = {"cards": cards, "history": history, "recall": recall, "afterstates": afterstates}
        super().__init__(num_envs, game, blocks, seed=seed, reward=reward, **options)
        if afterstates:
            require_full_size(game.states, "the option afterstates")
        if opponent is not None:
            drawn = seat in (None, "random")
            self._episodes["seating"] = RANDOM_SEAT if drawn else whole_number(seat, 0, rules.SEATS - 1, "a seat")
            self._seat_opponent(opponent)
        elif seat is not None:
            raise ValueError("a seat needs an opponent; without one, the batch plays both seats")
