"""What runs in a worker process. It is sent views and finished games, and so never a card that is still hidden."""

from collections import OrderedDict
from typing import Any

from peaktower.agents.advice.hints import hint
from peaktower.agents.loading import load
from peaktower.app.scenes import Json, advice_json, review_json
from peaktower.arena.referees.referee import BOT_ERRORS, LOADING_SECONDS, Fault, Referee
from peaktower.arena.referees.rehearsal import rehearse
from peaktower.arena.referees.seeding import bot_seed
from peaktower.arena.workers.processes import watch
from peaktower.envs.game import View
from peaktower.envs.records import Record
from peaktower.evaluators.keys import seed_key

HINT_SECONDS, REVIEW_SECONDS = 30, 300
#: The bots of so many seats keep their memory. A seat that has been quiet for longer gets a new one.
_KEPT_SEATS = 256
# Advice is rehearsed on every so many positions. It is odd, so as to meet both draws and placements.
_ADVICE_STRIDE = 7


class Thinker:
    """A request is a method's name and its arguments. The answer is the method's, or a `Fault` if it raised."""

    def __init__(self) -> None:
        self._seats: OrderedDict[str, Referee] = OrderedDict()

    def __call__(self, request: tuple[Any, ...]) -> Any:
        method, *arguments = request
        watch(LOADING_SECONDS)
        try:
            return getattr(self, method)(*arguments)
        except BOT_ERRORS as error:
            return Fault.of_error(error)

    def load(self, game: str, bot: str) -> None:
        load(game, bot)

    def rehearse(self, game: str, bot: str) -> None:
        rehearse(game, load(game, bot))

    def rehearse_advice(self, game: str, adviser: str) -> None:
        played = rehearse(game, load(game, "greedy"))
        for move in reversed(range(len(played.history))):
            played.undo()
            if move % _ADVICE_STRIDE == 0:
                hint(played.view(), adviser)

    def move(self, seat: str, bot: str, view: View[Any], limit: float, is_new: bool) -> tuple[int | Fault, float]:
        """The choice, and the seconds that it took, without loading and compiling."""
        if is_new or seat not in self._seats:
            self._seats[seat] = Referee(load(view.name, bot, bot_seed(seed_key(None))))
        self._seats.move_to_end(seat)
        if len(self._seats) > _KEPT_SEATS:
            self._seats.popitem(last=False)
        referee = self._seats[seat]
        before = referee.seconds
        watch(limit)
        return referee.move(view, seed_key(None)), referee.seconds - before

    def hint(self, view: View[Any], adviser: str) -> list[Json]:
        watch(HINT_SECONDS)
        return [advice_json(advice) for advice in hint(view, adviser)]

    def review(self, record: Record, seat: int, adviser: str) -> Json:
        watch(REVIEW_SECONDS)
        return review_json(record, seat, adviser)
