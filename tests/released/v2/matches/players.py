"""The bots of the stored matches."""

import numpy as np

LUCK = np.random.default_rng(0)


def first(view):
    return view.legal_actions()[0]


def wanderer(view):
    return LUCK.choice(view.legal_actions())


class Rememberer:
    """What it has held in a game so far picks its move."""

    def __init__(self):
        self.held = {}

    def act(self, view):
        held, legal = self.held.setdefault(view.game_id, set()), view.legal_actions()
        held.update(view.hand)
        return legal[len(held) % len(legal)]
