"""Many games of TriPeaks, stepped together."""

from typing import Any

from peaktower.envs.batches.batch import Batch, Seeds
from peaktower.envs.batches.episodes import EpisodeKernels
from peaktower.envs.tripeaks.game import TriPeaks


class TriPeaksBatch(Batch[TriPeaks]):
    """Many games of TriPeaks, stepped together in compiled code. `Batch` has the methods.

    Args:
        num_envs: The number of games.
        seed: One seed for the batch, one for each game, or `None` for fresh deals.
        reward: "points" pays what each move scores. "clearing" pays 1 for the move that clears the board.
        all_open: Every card is visible, the stock included.
        cards: Observe each card's place and when it came there, in place of the plain observation.
        lookahead: Add to the observation the longest chain of plays that each card starts.
        history: Add the moves so far to the observation.
        afterstates: Add to the observation what the learned bots know of the position after each legal move.
        **options: Those of `Batch`, such as `autoreset`, `on_illegal` and `threads`.

    Raises:
        ValueError: An argument is out of range.
    """

    __slots__ = ()
    kernels = EpisodeKernels(TriPeaks.engine)

    def __init__(
        self,
        num_envs: int,
        *,
        seed: Seeds = None,
        reward: str = "points",
        all_open: bool = False,
        cards: bool = False,
        lookahead: bool = False,
        history: bool = False,
        afterstates: bool = False,
        **options: Any,
    ) -> None:
        extras = {"lookahead": lookahead, "history": history, "afterstates": afterstates}
        blocks = {"all_open": all_open, "cards": cards} | extras
        super().__init__(num_envs, TriPeaks(0, all_open=all_open), blocks, seed=seed, reward=reward, **options)
