"""Many games of tower poker, stepped together."""

from typing import Any, ClassVar

from peaktower.envs.batches.batch import Batch, Seeds
from peaktower.envs.batches.episodes import RANDOM_SEAT, EpisodeKernels
from peaktower.envs.bots import Bot
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.evaluators.checks import whole_number


class TowerPokerBatch(Batch[TowerPoker]):
    """Many games of tower poker, stepped together in compiled code. `Batch` has the methods.

    Args:
        num_envs: The number of games.
        mode: "classic", or the joker modes "wild", "split" and "random".
        seed: One seed for the batch, one for each game, or `None` for fresh deals.
        reward: "win" pays 1, 0 or -1 at the end. "points" pays that for each tower as it is decided.
        hand_size: The cards in a starting hand, from 1 to 7.
        full_board: Play on until the board is full, even after the winner is certain.
        history: Add the moves so far to the observation.
        opponent: A bot, or its name, that plays the other seat. Without one, the caller plays both seats.
        seat: The caller's seat against the opponent: 0, 1 or, by default, a random one in each game.
        **options: Those of `Batch`, such as `autoreset`, `on_illegal` and `threads`.

    Raises:
        ValueError: An argument is out of range, or a seat is given without an opponent.
    """

    __slots__ = ()
    kernels = EpisodeKernels(TowerPoker.engine)
    deal_fields: ClassVar = {"deck": "deck", "jokers": "joker"}

    def __init__(
        self,
        num_envs: int,
        mode: str = "classic",
        *,
        seed: Seeds = None,
        reward: str = "win",
        hand_size: int = rules.DEFAULT_HAND_SIZE,
        full_board: bool = False,
        history: bool = False,
        opponent: Bot | str | None = None,
        seat: int | str | None = None,
        **options: Any,
    ) -> None:
        game = TowerPoker(mode, seed=0, hand_size=hand_size, full_board=full_board)
        super().__init__(num_envs, game, {"history": history}, seed=seed, reward=reward, **options)
        if opponent is not None:
            drawn = seat in (None, "random")
            self._episodes["seating"] = RANDOM_SEAT if drawn else whole_number(seat, 0, rules.SEATS - 1, "a seat")
            self._seat_opponent(opponent)
        elif seat is not None:
            raise ValueError("a seat needs an opponent; without one, the batch plays both seats")
