"""A series between two bots. Each has a process of its own, which gets only views and can be killed."""

import contextlib
import os
import pickle
import secrets
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from peaktower.agents.calls import Ledger, digest
from peaktower.agents.loading import label
from peaktower.arena.clocks import MAX_SECONDS, TimeControl
from peaktower.arena.referees import transcripts
from peaktower.arena.referees.contents import digest_of
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import BOT_ERRORS, Fault, ForfeitWarning
from peaktower.arena.series import MAX_GAMES, Player, Series
from peaktower.arena.workers.processes import Process, WorkerFailure, pack, watch
from peaktower.arena.workers.remote_bots import RemoteBot
from peaktower.envs.arrays import Views
from peaktower.envs.bots import Bot
from peaktower.envs.game import View
from peaktower.envs.records import MAX_REASON_LENGTH, Record
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tower_poker.variants import VariantOptions
from peaktower.evaluators.checks import positive_number, user_path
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
    out: str | os.PathLike[str] | None = None,
    **variant: Unpack[VariantOptions],
) -> Series:
    """Play a series of tower poker between two bots, each in a process of its own.

    A bot that raises, crashes or moves illegally forfeits that game, and one that hangs loses on time. Either gives a
    `ForfeitWarning`. A clock counts only thinking: no loading, compiling, messages or waiting for a server.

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
        out: A folder for a language model's transcripts. A series with the same seed takes the answers from there.
        **variant: As `TowerPoker` takes it. Only the full game is rated.

    Returns:
        The finished series. It is stored and rated only if you pass it to `history.save_series`.

    Raises:
        ValueError: An argument is out of range, or a bot cannot be loaded or sent to its process.
        UnavailableError: A language model's server gave no answer.
    """
    positive_number(time_limit, MAX_SECONDS, "the time limit")
    control = TimeControl.parse(clock) if isinstance(clock, str) else clock
    players = [Player(name, bot=True) for name in names or (label(first), label(second))]
    seed = secrets.randbits(128) if seed is None else seed
    key = seed_key(seed, "series bots")
    practice, seconds = TowerPoker(mode, seed=0, **variant), 0.0
    series = Series(players, games, mode, control, seed=seed, now=lambda: seconds, **variant)
    # In this order, Ctrl-C waits for the calls under way before their processes are killed.
    with (
        contextlib.ExitStack() as processes,
        transcripts.kept(None if out is None else user_path(out), f"seed={seed}") as folder,
    ):
        bots = [
            RemoteBot(
                player,
                partial(_SeriesEntrant, _sendable(bot), fold(~key, player), practice, time_limit),
                folder=folder,
                title=partial(_transcript_title, digest([key, _identity(bot)])[:8]),
            )
            for player, bot in enumerate((first, second))
        ]
        for bot in bots:
            _own_process(bot, processes)  # a bot that cannot be loaded is the user's mistake, not a forfeit
        while not series.over:
            series.ready(0)
            series.ready(1)
            while (player := series.to_move) is not None:
                bot, view, had_called = bots[player], series.view(player), any(each.usage for each in bots)
                move_key = fold(fold(key, series.game_number), len(view.history))
                choice, thinking = bot.move(_own_process(bot, processes), view, move_key, time_limit)
                seconds += thinking
                if bot.usage and not had_called:
                    transcripts.announce_folder(folder)
                if series.phase != "playing":  # it ran out of time while it thought
                    break
                if isinstance(choice, Fault):
                    series.forfeit(player, choice.traceback[-MAX_REASON_LENGTH:].strip() or choice.reason)
                else:
                    series.play(player, choice)
            if on_game:
                on_game(series.records[-1])
    series.usage = [bot.usage for bot in bots]
    if lost := [record for record in series.records if record.result.loser is not None]:
        warnings.warn(f"FORFEITED GAMES: {len(lost):,}. The first: {lost[0].summary()}", ForfeitWarning, stacklevel=2)
    return series


def _identity(bot: Any) -> str:
    """Of a model that is an object, since its requests do not say who answers them."""
    return digest_of(bot) if isinstance(bot, Bot) and bot.calls_a_server else ""


def _transcript_title(series: str, row: int) -> str:
    player, game = divmod(row, MAX_GAMES + 1)
    return f"series-{series}-game-{game}-player-{player}"


def _sendable(bot: Any) -> Any:
    try:
        pack(bot)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"cannot send {label(bot)} to its process ({error}): name it as module:factory") from error
    return bot


def _own_process(bot: RemoteBot, processes: contextlib.ExitStack) -> Process:
    """The process that holds the bot. After a hang or a crash, it is loaded in a new one."""
    while not (bot.process and bot.process.alive):
        processes.callback((process := Process()).kill)
        try:
            bot.load(process)
        except WorkerFailure as failure:
            if failure.note != "practice":
                raise
            bot.make_referee = partial(bot.make_referee, practises=False)
    return bot.process


class _SeriesEntrant(Entrant):
    """It lives in the bot's process, and seeds the bot's generators anew for each game."""

    def __init__(self, source: Any, key: int, practice: TowerPoker, limit: float, practises: bool = True) -> None:
        super().__init__(TowerPoker.name, source, key)
        self.bot.check_variant(practice.states)
        self._seeding = contextlib.ExitStack()
        if practises:
            watch(limit, "practice")
            self._practise(practice)

    def _practise(self, game: TowerPoker) -> None:
        """Play one untimed turn, so that the bot's late imports and its own compiling happen before its clock runs."""
        zero = np.zeros(1, np.int64)
        with contextlib.suppress(*BOT_ERRORS), Ledger(is_rehearsal=True).opened(), self.playing(0, afresh=False):
            self.bot.begin(zero)
            while game.to_move == 0:
                game.play(self.ask(Views.of([game.view()]), zero)[0])
            self.bot.end_games(zero)

    def move(self, view: View[Any], key: int) -> int | Fault:
        # A seat's first move is the draw of its first turn.
        if len(view.history) == 2 * view.to_move:
            self._seeding.close()
            self._seeding.enter_context(self.playing(key, afresh=False))
        return super().move(view, key)
