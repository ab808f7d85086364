"""What all tables share: the database, the Daily Challenge, the bots on offer and the adviser."""

import time
from collections.abc import Iterable

from peaktower.agents.hints import hint
from peaktower.agents.loading import load
from peaktower.app.scenes import scene
from peaktower.arena.clocks import TimeSource
from peaktower.arena.daily import DailyChallenge
from peaktower.arena.database import Database
from peaktower.arena.referees.entrants import bot_seed
from peaktower.arena.referees.rehearsal import rehearse
from peaktower.envs.bots import Bot
from peaktower.envs.games import GAMES
from peaktower.evaluators.checks import known_name
from peaktower.evaluators.keys import seed_key

# Advice is rehearsed on every so many positions. It is odd, so as to meet both draws and placements.
_ADVICE_STRIDE = 7


class House:
    """Each bot is offered for the games that it plays. `now` gives seconds since the epoch."""

    def __init__(self, database: Database, bots: Iterable[str], adviser: str, now: TimeSource = time.time) -> None:
        self.database, self.adviser, self.now = database, adviser, now
        self.daily = DailyChallenge(database, now)
        self.bots: dict[str, list[str]] = {game: [] for game in GAMES}
        for name in dict.fromkeys(bots):
            self._offer(name)

    def bot(self, game: str, name: str) -> Bot:
        """A page's choice. It must be on offer, since loading any other name could read a file or run code."""
        return load(game, known_name(name, self.bots[game], "bot"), bot_seed(seed_key(None)))

    def warm_up(self) -> None:
        """Compile all that a table may call, before any clock runs."""
        for game, names in self.bots.items():
            for name in names:
                rehearse(game, load(game, name))
            played = rehearse(game, load(game, "greedy"))
            scene(played.view())
            for move, action in reversed(list(enumerate(played.history))):
                played.undo()
                played.check(played.action_name(action))
                if move % _ADVICE_STRIDE == 0:
                    hint(played.view(), self.adviser)

    def _offer(self, name: str) -> None:
        causes = []
        for game, names in self.bots.items():
            try:
                load(game, name)
                names.append(name)
            except ValueError as cause:
                causes.append(str(cause))
        if len(causes) == len(GAMES):
            raise ValueError("; ".join(dict.fromkeys(causes)))
