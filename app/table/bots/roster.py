"""The bots on offer and the adviser. Each plays a practice game first, and is offered where it passes."""

import asyncio
import functools
import itertools
import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from peaktower.agents.calls import UnavailableError, Usage, digest
from peaktower.agents.loading import label
from peaktower.app.scenes import Json, review_json
from peaktower.app.table.bots import tasks
from peaktower.app.table.bots.shared_processes import SharedProcesses
from peaktower.arena.players import told_apart, without_folders
from peaktower.arena.referees.referee import LOADING_SECONDS, Fault
from peaktower.arena.series import Player
from peaktower.arena.workers.processes import WorkerFailure
from peaktower.arena.workers.remote_bots import KEPT_SEATS, RemoteBot
from peaktower.envs.game import View
from peaktower.envs.games import GAMES
from peaktower.envs.records import Record
from peaktower.evaluators.checks import known_name
from peaktower.evaluators.keys import seed_key

#: From the weakest to the strongest in both games, as docs/strength.md measures them.
BUILT_IN_BOTS = {
    "random": "plays at random",
    "greedy": "easy",
    "ppo": "strong",
    "heuristic": "strong",
    "search": "strong",
    "value": "very strong",
    "best": "the strongest",
}
DEFAULT_ADVISER = "best"
#: For a move without a clock.
MOVE_SECONDS = 30
HINT_SECONDS, REVIEW_SECONDS = 30, 300
# Hints are got ready after so many bots, since those are enough for a first game and the others can wait.
_BOTS_BEFORE_HINTS = 2

_seat_numbers = itertools.count()

log = logging.getLogger(__name__)


@dataclass
class Offer:
    #: The name that loads the bot. It may be a path, so a page is told only the `label`.
    source: str
    label: str
    state: Literal["waiting", "ready", "unable"] = "waiting"
    #: Why it is unable, in words that a page may show.
    why: str = ""
    #: It calls a server, and no clock runs while it waits for that.
    makes_calls: bool = False


class BotMove(NamedTuple):
    """The parts of a table's event."""

    event: Literal["move", "fault"]
    argument: str
    thinking: float
    #: The calls that it took.
    usage: Usage


class Roster:
    def __init__(self, bots: Iterable[str], adviser: str = DEFAULT_ADVISER, transcripts: Path | None = None) -> None:
        """The folder `transcripts` keeps a model's replies, so a move that is tried again reuses them."""
        sources = [Player(name).name for name in dict.fromkeys(bots)]
        labels = told_apart([without_folders(source) for source in sources])
        self._offers = {game: [Offer(*names) for names in zip(sources, labels, strict=True)] for game in GAMES}
        self._advisers = {game: Offer(adviser, without_folders(adviser)) for game in GAMES}
        # A model holds its process for as long as its server takes, so it must not take those of the other bots.
        self._processes, self._calling_processes = SharedProcesses(), SharedProcesses()
        self._transcripts = transcripts
        self._bot_at = functools.lru_cache(KEPT_SEATS)(self._new_bot)
        self.getting_ready = threading.Thread(target=self._get_ready, daemon=True)

    def start(self) -> None:
        if self.getting_ready.ident is None:
            self.getting_ready.start()

    def close(self) -> None:
        self._processes.close()
        self._calling_processes.close()

    def menu(self) -> Json:
        bots = {
            game: [
                {"name": each.label, "strength": BUILT_IN_BOTS.get(each.source), "state": each.state, "why": each.why}
                for each in offers
            ]
            for game, offers in self._offers.items()
        }
        return {"bots": bots, "hints": {game: adviser.state for game, adviser in self._advisers.items()}}

    def player(self, game: str, name: str) -> Player:
        """A page's choice. It must be on offer, since loading any other name could read a file or run code."""
        offers = {offer.label: offer for offer in self._offers[game]}
        if (offer := offers[known_name(name, offers, "bot")]).state == "unable":
            raise ValueError(f"{name} cannot play this game: {offer.why}")
        return Player(offer.source, bot=True)

    def offer_of(self, game: str, source: str) -> Offer:
        gone = Offer(source, without_folders(source), "unable", "the server was started without it")
        # A model is the same bot at another address, or with other limits on its calls.
        alike = [offer for offer in self._offers[game] if label(offer.source) == label(source)]
        return min(alike, key=lambda offer: offer.source != source, default=gone)

    async def move(self, seat: str, bot: str, view: View[Any]) -> BotMove:
        """`seat` is any text that stays the same for one bot at one table. It raises any `UnavailableError`."""
        offer = self.offer_of(view.name, bot)
        return await asyncio.wrap_future(self._processes_of(offer).threads.submit(self._move, seat, offer, view))

    async def hint(self, view: View[Any]) -> list[Json]:
        return await self._advise(view.name, view.information_state(), HINT_SECONDS, tasks.give_hint, view)

    async def review(self, record: Record, seat: int) -> Json:
        return await self._advise(record.game, record.deck, REVIEW_SECONDS, review_json, record, seat)

    async def _advise(self, game: str, about: str, seconds: float, task: Callable[..., Any], *arguments: Any) -> Any:
        adviser = self._advisers[game]
        # Waiting for the compiler would cost the player time.
        if adviser.state != "ready":
            raise ValueError(
                "the adviser is still getting ready" if adviser.state == "waiting" else "there is no adviser"
            )
        ask = functools.partial(self._ask, seconds, task, *arguments, adviser.source, adviser=adviser, about=about)
        answer = await asyncio.wrap_future(self._processes_of(adviser).threads.submit(ask))
        if isinstance(answer, Fault):
            self._tell("the adviser failed", answer)
            raise ValueError("the adviser failed; the server's terminal says why")
        return answer

    def _processes_of(self, offer: Offer | None) -> SharedProcesses:
        return self._calling_processes if offer and offer.makes_calls else self._processes

    def _ask(
        self, seconds: float, task: Callable[..., Any], *arguments: Any, adviser: Offer | None = None, about: str = ""
    ) -> Any:
        transcript = self._transcripts / f"advice-{digest(about)}" if adviser and self._transcripts else None
        try:
            with self._processes_of(adviser).take() as process:
                return process.run(tasks.attempt, seconds, transcript, task, *arguments)
        except WorkerFailure as failure:
            return Fault("hang" if failure.hung else "crash", str(failure))

    def _move(self, seat: str, offer: Offer, view: View[Any]) -> BotMove:
        remote = self._bot_at(seat, view.name, offer.source)
        remote.usage = Usage()
        try:
            with self._processes_of(offer).take(remote.process) as process:
                choice, thinking = remote.move(process, view, seed_key(None), MOVE_SECONDS)
        except UnavailableError:
            raise
        except Exception as error:  # it could not be loaded
            choice, thinking = Fault.of_error(error), 0
        if isinstance(choice, Fault):
            # The fault may name the bot's cards or the server's files, so only its kind goes into the record.
            self._tell(f"{offer.source} failed", choice)
            return BotMove("fault", f"the bot's fault: {choice.cause}", thinking, remote.usage)
        return BotMove("move", view.action_name(choice), thinking, remote.usage)

    def _get_ready(self) -> None:
        by_bot = list(zip(*self._offers.values(), strict=True))
        for offers in by_bot[:_BOTS_BEFORE_HINTS]:
            self._try_bot(offers)
        for game in GAMES:
            self._try_adviser(game)
        for offers in by_bot[_BOTS_BEFORE_HINTS:]:
            self._try_bot(offers)

    def _try_bot(self, offers: Iterable[Offer]) -> None:
        for game, offer in zip(GAMES, offers, strict=True):
            loaded = self._ask(LOADING_SECONDS, tasks.try_loading, game, offer.source)
            offer.makes_calls = loaded is True
            if fault := isinstance(loaded, Fault) and loaded:
                offer.why = "it cannot be loaded for this game"
            elif fault := self._ask(LOADING_SECONDS, tasks.try_playing, game, offer.source):
                offer.why = "it failed in a practice game"
            if fault:
                self._tell(
                    f"{offer.source} is not offered for {GAMES[game].title}, as {offer.why}", fault, briefly=True
                )
            offer.state = "unable" if fault else "ready"

    def _try_adviser(self, game: str) -> None:
        """A run plays one game, so the default adviser takes over in the other."""
        adviser = self._advisers[game]
        for source in dict.fromkeys([adviser.source, DEFAULT_ADVISER]):
            if not isinstance(tried := self._ask(LOADING_SECONDS, tasks.try_advising, game, source), Fault):
                adviser.source, adviser.makes_calls, adviser.state = source, tried, "ready"
                return
            instead = "" if source == DEFAULT_ADVISER else f", so {DEFAULT_ADVISER} does"
            self._tell(f"{source} cannot advise in {GAMES[game].title}{instead}", tried, briefly=True)
        adviser.state = "unable"

    def _tell(self, what: str, fault: Fault, *, briefly: bool = False) -> None:
        if not self._processes.closed:
            log.warning("%s: %s", what, fault.reason if briefly else fault.traceback or fault.reason)

    def _new_bot(self, seat: str, game: str, source: str) -> RemoteBot:
        """A bot does not wait for a server that fails, since it would hold a process that other tables need."""
        make_referee = functools.partial(tasks.new_referee, game, source)
        title = f"table-{digest(seat)}"
        return RemoteBot(
            next(_seat_numbers), make_referee, folder=self._transcripts, title=lambda _: title, waits=False
        )
