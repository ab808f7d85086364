"""A series between two bots. Each has a process of its own, which gets only views and can be killed."""

import contextlib
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack

from peaktower.agents.loading import label
from peaktower.arena.clocks import MAX_SECONDS, TimeControl
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import LOADING_SECONDS, Fault, ForfeitWarning
from peaktower.arena.series import Player, Series
from peaktower.arena.workers.pool import pack
from peaktower.arena.workers.processes import Job, Process, WorkerFailure, watch
from peaktower.envs.records import MAX_REASON_LENGTH, Record
from peaktower.envs.tower_poker.game import TowerPoker, TowerPokerView
from peaktower.envs.tower_poker.variants import VariantOptions
from peaktower.evaluators.checks import positive_number
from peaktower.evaluators.keys import fold, seed_key


def play_series(
    first: Any,
    second: Any,
    *,
    games: int = 3,
    mode: str = "classic",
    clock: TimeControl | str | None = "blitz",
    seed: int | None = None,
    names: Sequence[str] | None = None,
    time_limit: float = 30,
    on_game: Callable[[Record], None] | None = None,
    **variant: Unpack[VariantOptions],
) -> Series:
    """Play a series of tower poker between two bots, each in a process of its own.

    A bot that raises, crashes or moves illegally forfeits that game, and one that hangs loses on time. Either gives a
    `ForfeitWarning`. A clock counts only thinking: no loading, compiling or messages.

    Args:
        first: The bot that begins the first game, as anything that `peaktower.agents.load` takes.
        second: The other bot.
        games: The most games to play, up to 1,000.
        mode: The joker mode.
        clock: A preset's name, seconds as in "90+2", a `TimeControl`, or `None` for no clock.
        seed: Repeats the deals and the bots' random choices. By default they are fresh.
        names: The two names under which the bots are rated.
        time_limit: Without a clock, the seconds for one move, after which a bot forfeits.
        on_game: Called with each game's record when that game ends.
        **variant: As `TowerPoker` takes it. Only the full game is rated.

    Returns:
        The finished series. It is stored and rated only if you pass it to `history.save_series`.

    Raises:
        ValueError: An argument is out of range, or a bot cannot be loaded or sent to its process.
    """
    positive_number(time_limit, MAX_SECONDS, "the time limit")
    control = TimeControl.parse(clock) if isinstance(clock, str) else clock
    players = [Player(name, bot=True) for name in names or (label(first), label(second))]
    key = seed_key(seed, "series bots")
    practice = TowerPoker(mode, seed=0, **variant)
    bots = [_DistantBot(bot, fold(~key, player), practice, time_limit) for player, bot in enumerate((first, second))]
    series = Series(players, games, mode, control, seed=seed, now=lambda: sum(bot.seconds for bot in bots), **variant)
    try:
        for bot in bots:
            bot.start()  # a bot that cannot be loaded is the user's mistake, not a forfeit
        while not series.over:
            series.ready(0)
            series.ready(1)
            while (player := series.to_move) is not None:
                _make_move(series, player, bots[player], fold(key, series.game_number))
            if on_game:
                on_game(series.records[-1])
    finally:
        for bot in bots:
            bot.kill()
    if lost := [record for record in series.records if record.result.loser is not None]:
        warnings.warn(f"FORFEITED GAMES: {len(lost):,}. The first: {lost[0].summary()}", ForfeitWarning, stacklevel=2)
    return series


def _make_move(series: Series, player: int, bot: "_DistantBot", game_key: int) -> None:
    view = series.view(player)
    choice = bot.choose(view, fold(game_key, len(view.history)))
    if series.phase != "playing":  # it ran out of time while it thought
        return
    if isinstance(choice, Fault):
        series.forfeit(player, choice.traceback[-MAX_REASON_LENGTH:].strip() or choice.reason)
    else:
        series.play(player, choice)


class _DistantBot:
    """The series' handle on a bot that runs in another process. After a hang or a crash, it starts a new process."""

    def __init__(self, bot: Any, key: int, practice: TowerPoker, time_limit: float) -> None:
        #: All its thinking so far.
        self.seconds = 0.0
        try:
            self._job = Job("series", pack(_Thinker(bot, key)), str(Path.cwd()), sys.path.copy())
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"cannot send {label(bot)} to its process ({error}): name it as module:factory") from error
        self._practice, self._time_limit = practice, time_limit
        self._process: Process | None = None
        self._practises = True

    def start(self) -> None:
        self._process = Process()
        self._call("load", LOADING_SECONDS, self._practice)
        if self._practises:
            try:
                self._call("practise", self._time_limit, self._practice)
            except WorkerFailure:
                self._practises = False
                self.start()

    def choose(self, view: TowerPokerView, key: int) -> int | Fault:
        if not self._process:
            self.start()
        # The extra second lets a bot that is only slow lose on time without being killed, and so keep its memory.
        limit = self._time_limit if view.time_left is None else view.time_left + 1
        try:
            choice, seconds = self._call("choose", limit, view, key)
        except WorkerFailure as failure:
            choice, seconds = Fault.of_process(failure, limit), limit * failure.hung
        self.seconds += seconds
        return choice

    def kill(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def _call(self, *request: Any) -> Any:
        assert self._process
        try:
            returned, value = pickle.loads(self._process.call(self._job, pack(request)))
        except WorkerFailure:
            self._process = None
            raise
        if not returned:
            self.kill()
            raise value
        return value


class _Thinker:
    """The part that runs in the bot's process, and answers the requests of `_DistantBot`."""

    def __init__(self, source: Any, key: int) -> None:
        self._source, self._key, self._game = source, key, contextlib.ExitStack()

    def __call__(self, request: tuple[Any, ...]) -> Any:
        method, limit, *arguments = request
        watch(limit)
        return getattr(self, method)(*arguments)

    def load(self, game: TowerPoker) -> None:
        self._entrant = Entrant(TowerPoker.name, self._source, self._key)
        self._entrant.bot.check_variant(game.states)

    def practise(self, game: TowerPoker) -> None:
        """Play one untimed turn, so that the bot's late imports and its own compiling happen before its clock runs."""
        while game.to_move == 0 and isinstance(action := self.choose(game.view(), 0)[0], int):
            game.play(action)

    def choose(self, view: TowerPokerView, key: int) -> tuple[int | Fault, float]:
        """The choice, and the seconds that it took."""
        # A seat's first move is the draw of its first turn.
        if len(view.history) == 2 * view.to_move:
            self._game.close()
            self._game.enter_context(self._entrant.playing(key, afresh=False))
        before = self._entrant.seconds
        return self._entrant.move(view, key), self._entrant.seconds - before
