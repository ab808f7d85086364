"""What every searching bot does around its search."""

import numpy as np

from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot, ByAction, checked_batch
from peaktower.envs.state import Integers
from peaktower.evaluators.keys import Keys


class SearchBot(Bot):
    """Plays the move that `find` finds, and rates moves by it. A forced move is played without a search."""

    is_batched = False

    def find(self, views: Views, keys: Keys, *, thorough: bool) -> tuple[Integers, ByAction]:
        """The (N,) moves to play, and the (N, actions) values, which need be complete only if `thorough`."""
        raise NotImplementedError

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        masks = views.action_mask
        actions, has_choice = masks.argmax(axis=1), masks.sum(axis=1) > 1
        if has_choice.any():
            actions[has_choice] = self.find(views[has_choice], keys[has_choice], thorough=False)[0]
        return actions.astype(np.int64, copy=False)

    @checked_batch
    def action_values(self, views: Views, keys: Keys | None = None) -> ByAction:
        assert keys is not None
        return self.find(views, keys, thorough=True)[1]
