"""A clickable board for notebooks, drawn by the same code as the browser table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import anywidget
import numpy as np
import traitlets

from peaktower.agents.advice.hints import hint
from peaktower.agents.calls import NO_MOVE, Ledger
from peaktower.agents.loading import label, load
from peaktower.app.scenes import Json, advice_json, replay_scenes, review_json, scene
from peaktower.arena.referees.referee import BOT_ERRORS, Fault
from peaktower.envs.game import Game
from peaktower.envs.game_ids import new_lanes
from peaktower.envs.games import game_spec
from peaktower.envs.records import Record
from peaktower.evaluators.checks import known_name, whole_number

_STATIC = Path(__file__).parent / "static"
# anywidget loads one module, so the board's are joined, each after those that it imports.
_MODULES = (
    *("dom", "cards", "keys", "clicks", "drag", "stage"),
    *("tripeaks", "tower-poker", "commentary", "curve", "review", "board", "stepper"),
)
_SOURCES = [*(_STATIC / "board" / f"{name}.js" for name in _MODULES), _STATIC / "widget" / "widget.js"]
_STYLES = [*sorted(_STATIC.glob("board/*.css")), _STATIC / "widget" / "widget.css"]


def _joined(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


class _Widget(anywidget.AnyWidget):
    _esm = re.sub(r"^import .*$", "", _joined(_SOURCES), flags=re.MULTILINE)
    _css = _joined(_STYLES)
    #: All that the notebook's page is sent.
    shown = traitlets.Dict().tag(sync=True)


class Replay(_Widget):
    """A notebook widget that steps through a recorded game.

    Args:
        record: A record, or the path of its file.
        seat: Show what this seat saw. By default, what a spectator saw.
        adviser: A bot such as "best" that reviews the seat's game: its value as a curve, its luck and its costly moves.

    Raises:
        ValueError: The file holds no valid record, the game has no such seat, or a review of tower poker has none.
        OSError: The file cannot be read.
    """

    def __init__(self, record: Record | str | Path, seat: int | None = None, *, adviser: Any = None) -> None:
        record = record if isinstance(record, Record) else Record.load(record)
        names = list(record.players)
        if len(set(names)) < len(names):
            names = [f"{name} (seat {each})" for each, name in enumerate(names)]
        shown: Json = {"names": names, "scenes": replay_scenes(record, seat)}
        if adviser is not None:
            if seat is None and len(names) > 1:
                raise ValueError("a review shows what one seat saw, so give the seat")
            shown["review"] = review_json(record, seat or 0, adviser)
        super().__init__(shown=shown)


class Board(_Widget):
    """A notebook widget on which you play TriPeaks, or tower poker against a bot.

    It says when a bot is thinking, and ignores clicks until it has moved. If the opponent raises an error, plays an
    illegal move or is interrupted, the board shows why, and you can `undo` or `retry`. While the board has the focus it
    keeps plain keys to itself, and leaves Shift+Enter and other shortcuts to Jupyter.

    Args:
        game: "tripeaks", "tower-poker", or a game in progress, which is copied.
        opponent: In tower poker, anything that `peaktower.agents.load` takes.
        seat: Your seat.
        adviser: The bot that gives hints and reviews.
        **settings: With a game's name, the keywords of its class, such as `seed` and `mode`.

    Raises:
        ValueError: The game, seat or opponent is unknown, or a game in progress comes with settings.
    """

    def __init__(
        self, game: str | Game[Any], opponent: Any = "best", *, seat: int = 0, adviser: Any = "best", **settings: Any
    ) -> None:
        super().__init__()
        if isinstance(game, Game) and settings:
            raise ValueError(f"a game in progress takes no settings, but was given {', '.join(settings)}")
        make: Any = game.clone if isinstance(game, Game) else game_spec(game).game
        #: The game as it stands, hidden cards included.
        self.game: Game[Any] = make(**settings)
        seats = self.game.engine.rules.SEATS
        self._seat, self._adviser = whole_number(seat, 0, seats - 1, "the seat"), adviser
        self._names = ["Player" if each == seat else label(opponent) for each in range(seats)]
        # The id by which the opponent knows the game, from its first move on.
        self._game_id: int | None = None
        self._ledger = Ledger()
        if seats > 1:
            self._opponent = load(self.game.name, opponent)
        self.on_msg(self._answer)
        self.retry()

    def play(self, move: int | str) -> None:
        """Make your move, by number or by name. The opponent replies.

        It raises what `Game.play` does. If the opponent fails, the board says so and its error is raised here too.
        """
        if self._opponent_is_to_move():
            raise ValueError("the opponent has yet to move: ask it again with retry(), or undo()")
        self.game.play(move)
        self.retry()

    def retry(self) -> None:
        """Ask the opponent again for its move, after it has failed or been interrupted."""
        while self._opponent_is_to_move():
            with self._thinking(self._names[self.game.to_move]):
                if self._game_id is None:
                    self._opponent.begin(np.array([game_id := new_lanes()]))
                    self._game_id = game_id
                view = self.game.view()
                view.game_id = self._game_id
                with self._ledger.opened():
                    action = self._opponent.act(view)
                if action == NO_MOVE:
                    raise ValueError("its model named no legal move")
                self.game.play(action)
        if self.game.over:
            self._end_opponents_game()
        self._show()

    def undo(self) -> None:
        """Take back your last move, and the opponent's moves since then. To a bot with memory it is then a new game.

        Raises:
            ValueError: You have made no move.
        """
        if not (earlier := self._before_own_move()):
            raise ValueError("there is no move to undo")
        self.game = earlier
        self._end_opponents_game()
        self._show()

    def hint(self) -> None:
        """Mark the best moves."""
        if not (view := self.game.view(self._seat)).legal_actions():
            raise ValueError("the game is over" if view.over else "it is not your turn")
        with self._thinking("The adviser"):
            advice = hint(view, self._adviser)
        self._show(advice=[advice_json(each) for each in advice])

    def review(self) -> None:
        """Show the finished game's value as a curve, what your cards gave, and your costly moves."""
        if not self.game.over:
            raise ValueError("a review is of a finished game")
        with self._thinking("The adviser"):
            review = review_json(self.record(), self._seat, self._adviser)
        self._show(review=review)

    def record(self) -> Record:
        """The game so far, to save, replay or review."""
        return Record.of(self.game, self._names)

    def _end_opponents_game(self) -> None:
        ended, self._game_id = self._game_id, None
        if ended is not None:
            self._opponent.end_games(np.array([ended]))

    def _opponent_is_to_move(self) -> bool:
        return not self.game.over and self.game.to_move != self._seat

    def _before_own_move(self) -> Game[Any] | None:
        """The game before the player's last move, if there is one."""
        earlier = self.game.clone()
        with suppress(ValueError):
            earlier.undo()
            while earlier.to_move != self._seat:
                earlier.undo()
            return earlier
        return None

    @contextmanager
    def _thinking(self, bot: str) -> Iterator[None]:
        """Show that a bot is at work, and then anything that stops it, an interrupt included."""
        self._show(thinking=bot)
        try:
            yield
        except BaseException as error:
            fault = Fault.of_error(error)
            self._show(problem=f"{bot} failed with {fault.reason.removesuffix(': ')}", traceback=fault.traceback)
            raise

    def _show(self, **more: Any) -> None:
        view = self.game.view(self._seat)
        moves = view.legal_actions()
        grounds = {"move": moves, "hint": moves, "undo": self._before_own_move(), "retry": self._opponent_is_to_move()}
        grounds["review"] = view.over
        can = [name for name, ground in grounds.items() if ground]
        if usage := self._ledger.usage:
            more["usage"] = f"{self._names[1 - self._seat]}: {usage if view.over else usage.without_tokens()}"
        self.shown = {"names": self._names, "scene": scene(view), "can": can, **more}

    def _answer(self, widget: Self, message: Json, buffers: object) -> None:
        """A click can wait in the kernel's queue. It counts only if the position is still the one that was clicked."""
        commands = {
            "move": lambda: self.play(message["move"]),
            "undo": self.undo,
            "hint": self.hint,
            "review": self.review,
            "retry": self.retry,
        }
        before = self.shown
        # The page waits for a change, even if the answer is the same as before.
        self._show(heard=True)
        if message["moves"] != len(self.game.history):
            self.shown = before
            return
        try:
            commands[known_name(message["name"], commands, "command")]()
        except BOT_ERRORS as error:
            # An error has nowhere to go from here but the board, where `_thinking` has put that of a bot.
            if "problem" not in self.shown:
                self._show(problem=str(error))
