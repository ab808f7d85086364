"""Many games of TriPeaks, stepped together."""

from typing import Any

from peaktower.envs.batches.batch import Batch, Seeds
from peaktower.envs.batches.episodes import EpisodeKernels
from peaktower.envs.tripeaks.game import TriPeaks


class TriPeaksBatch(Batch[TriPeaks]):
    """`reward` is the "points" that each move scores, or 1 for "clearing". `Batch` has the other options."""

    __slots__ = ()
    kernels = EpisodeKernels(TriPeaks.engine)

    def __init__(
        self,
        num_envs: int,
        *,
        seed: Seeds = None,
        reward: str = "points",
        all_open: bool = False,
        lookahead: bool = False,
        history: bool = False,
        **options: Any,
    ) -> None:
        blocks = {"all_open": all_open, "lookahead": lookahead, "history": history}
        super().__init__(num_envs, TriPeaks(0, all_open=all_open), blocks, seed=seed, reward=reward, **options)
