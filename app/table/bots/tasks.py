"""What runs in a worker process. It is sent views and finished games, and so never a card that is still hidden."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peaktower.agents.advice.hints import hint
from peaktower.agents.calls import Ledger, UnavailableError
from peaktower.agents.loading import load
from peaktower.app.scenes import Json, advice_json
from peaktower.arena.referees.entrants import Entrant
from peaktower.arena.referees.referee import BOT_ERRORS, Fault, Referee
from peaktower.arena.referees.rehearsal import rehearse
from peaktower.arena.referees.seeding import bot_seed
from peaktower.arena.workers.processes import watch
from peaktower.arena.workers.stopwatch import waiting
from peaktower.envs.game import View
from peaktower.evaluators.keys import seed_key

# Advice is rehearsed on every so many positions. It is odd, so as to meet both draws and placements.
_ADVICE_STRIDE = 7

log = logging.getLogger(__name__)


def attempt(seconds: float, transcript: Path | None, task: Callable[..., Any], *arguments: Any) -> Any:
    """The task's answer, or a `Fault` if it raised. Its process is killed after so many seconds.

    A model's answers go to the `transcript`, so a task that is tried again pays for none of them twice.
    """
    watch(seconds)
    ledger = Ledger(demands_moves=True, pause=waiting)
    if transcript:
        ledger.folder, ledger.title = transcript.parent, lambda _: transcript.name
    try:
        with ledger.opened():
            return task(*arguments)
    except UnavailableError as error:
        return Fault("error", str(error))
    except BOT_ERRORS as error:
        return Fault.of_error(error)
    finally:
        if ledger.usage:
            log.warning("The adviser took %s", ledger.usage)


def new_referee(game: str, bot: str) -> Referee:
    return Referee(load(game, bot, bot_seed(seed_key(None))))


def try_loading(game: str, bot: str) -> bool:
    """Whether it calls a server."""
    return Entrant(game, bot, 0).makes_calls


def try_playing(game: str, bot: str) -> None:
    rehearse(game, load(game, bot))


def try_advising(game: str, adviser: str) -> bool:
    """Whether it calls a server."""
    played = rehearse(game, load(game, "greedy"))
    for move in reversed(range(len(played.history))):
        played.undo()
        if move % _ADVICE_STRIDE == 0:
            with Ledger(is_rehearsal=True).opened():
                hint(played.view(), adviser)
    return try_loading(game, adviser)


def give_hint(view: View[Any], adviser: str) -> list[Json]:
    return [advice_json(advice) for advice in hint(view, adviser)]
