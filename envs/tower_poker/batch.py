"""Many games of tower poker, stepped together."""

from typing import Any, ClassVar

from peaktower.envs.batches.batch import Batch, Seeds
from peaktower.envs.batches.episodes import RANDOM_SEAT, EpisodeKernels
from peaktower.envs.bots import Bot
from peaktower.envs.tower_poker import rules
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.evaluators.checks import whole_number


class TowerPokerBatch(Batch[TowerPoker]):
    """The caller plays both seats, or with an `opponent` one `seat`: 0, 1 or, by default, a random one each game.

    `reward` is 1, 0 or -1 for the "win", or the change in the difference of tower "points". `Batch` has the
    other options.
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
