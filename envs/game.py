"""A game in progress and a seat's view of it, as far as they are the same in both games."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Self, SupportsIndex, TypeVar

import numpy as np
from numpy.typing import NDArray

from peaktower.envs.engine import Engine, copy_states
from peaktower.envs.layout import Layout, Observations
from peaktower.envs.state import SPECTATOR, State, States
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD
from peaktower.evaluators.checks import whole_number
from peaktower.evaluators.keys import generator_key

if TYPE_CHECKING:
    from peaktower.envs.pictures.canvas import Canvas

_PLAYERS = ("player 0", "player 1")
# A kernel takes an array of one state several times faster than the record itself, so the busiest calls use the engine.
_ONLY_ROW = np.zeros(1, np.int64)

Viewer = int | Literal["spectator"]
GameType = TypeVar("GameType", bound="Game[Any]")
ViewType = TypeVar("ViewType", bound="View[Any]")


class IllegalActionError(ValueError):
    """An action of the game's action space that the rules forbid in this position."""


class Position(ABC):
    """The facts that can be read from a game and from a view alike."""

    #: "tripeaks" or "tower-poker".
    name: ClassVar[str]
    engine: ClassVar[Engine]
    #: A (1,) array that holds the state's record.
    states: States

    def __repr__(self) -> str:
        return f"<{type(self).__name__} after {len(self.history)} moves>"

    def __str__(self) -> str:
        return self.text()

    def _repr_png_(self) -> bytes:
        """A notebook shows the table."""
        return self.canvas().png()

    def text(self, *, reveal: bool = False, players: Sequence[str] | None = None) -> str:
        """The position in plain ASCII. `pictures.text` describes the options."""
        return self._shown(reveal)._describe(players or _PLAYERS)

    def canvas(self, *, reveal: bool = False, players: Sequence[str] | None = None) -> "Canvas":
        """The position drawn on a card table. `pictures` has the functions that give images and files."""
        # A view is drawn from its own seat. A game is always drawn from seat 0, or it would flip with every turn.
        return self._shown(reveal)._draw(players or _PLAYERS, max(self.field("viewer"), 0))

    def _shown(self, reveal: bool) -> "Position":
        """The drawing code shows all that it is given, so this is the one place that keeps cards hidden."""
        return self.view() if isinstance(self, Game) and not reveal else self

    @abstractmethod
    def _describe(self, players: Sequence[str]) -> str: ...

    @abstractmethod
    def _draw(self, players: Sequence[str], near_seat: int) -> "Canvas": ...

    @property
    def state(self) -> State:
        """The NumPy record that kernels take. It shares its memory with this object."""
        return self.states[0]

    def field(self, name: str) -> Any:
        """A field of the `state`, as plain numbers and lists."""
        return self.states[name].tolist()[0]

    @property
    def over(self) -> bool:
        """Whether the game has ended."""
        return self.field("over")

    @property
    def to_move(self) -> int:
        """The seat that acts next. It is always 0 in TriPeaks."""
        return self.field("to_move")

    @property
    def history(self) -> list[int]:
        """Every action so far. They are all public."""
        return self.field("history")[: self.field("moves")]

    @property
    def action_mask(self) -> NDArray[np.int8]:
        """An (actions,) array with 1 for each legal action. All zeros after the game, and in a waiting seat's view."""
        return self.engine.action_masks(self.states)[0]

    def legal_actions(self) -> list[int]:
        """The numbers of the legal actions, in rising order."""
        return self.action_mask.nonzero()[0].tolist()

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The keywords that make a game with the same rules."""

    @property
    @abstractmethod
    def action_names(self) -> tuple[str, ...]:
        """Each action's `action_name`, by its number."""

    def action_name(self, action: SupportsIndex) -> str:
        """An action as records and hints write it, such as `draw`, `7h` or `As>3`.

        Raises:
            ValueError: The number is outside the action space.
        """
        return self.action_names[self._action_number(action)]

    @abstractmethod
    def parse_action(self, text: str) -> int:
        """The number of the action with this name. The action need not be legal.

        Raises:
            ValueError: The text names no action, or could mean more than one.
        """

    def _last_cards(self, count: int) -> list[int | None]:
        """The end of the deck, with `None` for each card that a view hides."""
        return [None if card == NO_CARD else card for card in self.field("deck")[DECK_SIZE - count :]]

    def _action_number(self, action: object) -> int:
        return whole_number(action, 0, self.engine.rules.ACTIONS - 1, "an action")


class View(Position, Generic[GameType]):
    """All that one seat or a spectator may know of a game at one moment. Later moves do not change it.

    Get one from `Game.view`. Two views are equal if they show the same position to the same viewer.
    """

    game_type: ClassVar[type["Game[Any]"]]

    def __init__(self, states: States, game_id: int = 0, time_left: float | None = None, increment: float = 0) -> None:
        self.states = states
        #: Tells apart the games and seats that a bot plays. It says nothing about the deal.
        self.game_id = game_id
        #: Seconds left on the viewer's clock, or `None` without a clock, and seconds added after each turn.
        self.time_left, self.increment = time_left, increment

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self.states.tobytes() == other.states.tobytes()

    def __hash__(self) -> int:
        return hash(self.states.tobytes())

    @property
    def seat(self) -> int | None:
        """Whose view this is; `None` for a spectator's."""
        return None if (viewer := self.field("viewer")) == SPECTATOR else viewer

    @abstractmethod
    def information_state(self) -> str:
        """All that the viewer has seen and done, in order, as text that can key a table.

        It has perfect recall: among games with the same settings, it is equal only where the viewer can tell no
        difference, now or at any earlier move.
        """

    @abstractmethod
    def layout(self, **options: bool) -> Layout:
        """The layout of `observe(**options)`."""

    def observe(self, **options: bool) -> Observations:
        """The (size,) `int8` array that an environment with these observation options gives.

        Args:
            **options: `cards`, `history`, `afterstates`, in TriPeaks `lookahead`, and in tower poker `recall`. All
                are false by default.
        """
        return self.layout(**options).observe(self.states)[0]

    @property
    def observation(self) -> Observations:
        """The (size,) `int8` observation, with no options."""
        return self.observe()

    def sample(self, rng: np.random.Generator | int | None = None) -> GameType:
        """Fill in the hidden cards at random, uniformly among the deals that fit the view.

        Args:
            rng: A NumPy generator, a seed, or `None` for fresh randomness.

        Returns:
            A new game. Its `undo` goes back as far as this position, and no further.
        """
        states, keys = np.empty_like(self.states), np.array([generator_key(rng)])
        self.engine.sample_all(self.states, keys, states)
        self.engine.sample_pasts(states, keys)
        return self.game_type.from_states(states, origin=copy_states(states))  # type: ignore[return-value]


class Game(Position, Generic[ViewType]):
    """A game with all its cards. Hand a bot `view()`, never this."""

    view_type: ClassVar[type[View[Any]]]
    # The earliest state that undo can reach; `None` stands for the deal.
    _origin: States | None = None

    @classmethod
    def from_states(cls, states: States, origin: States | None = None) -> Self:
        """Wrap an array of one state, sharing its memory."""
        game = cls.__new__(cls)
        game.states, game._origin = states, origin
        return game

    @property
    def deck(self) -> list[int]:
        """The deal. A sampled game of tower poker has -1 for each card dealt before the sample."""
        return self.field("deck")

    @property
    def deal(self) -> dict[str, Any]:
        """The keywords that make a game with the same cards."""
        return {"deck": self.deck}

    @abstractmethod
    def standing(self, loser: int | None = None) -> dict[str, Any]:
        """The score, or the points and the winner, for a record. `loser` is a seat that lost before the game's end."""

    def check(self, action: SupportsIndex | str) -> int:
        """The number of a legal action, without playing it. It takes and raises what `play` does."""
        number = self._action_number(self.parse_action(action) if isinstance(action, str) else action)
        if not self.action_mask[number]:
            cause = "the game is over" if self.over else self._why_illegal(number)
            raise IllegalActionError(f"action {number} is illegal: {cause}")
        return number

    def play(self, action: SupportsIndex | str) -> None:
        """Make a move. After an error the game is unchanged.

        Args:
            action: Its number, or its name, such as `draw`, `7h` or `As>3`.

        Raises:
            IllegalActionError: The rules forbid it in this position. The message says why.
            ValueError: It is not an action of this game.
        """
        self.engine.play_rows(self.states, _ONLY_ROW, np.array([self.check(action)]))

    def undo(self) -> None:
        """Take back the last move.

        Raises:
            ValueError: There is no move to take back.
        """
        earlier = copy_states(self.states if self._origin is None else self._origin)
        if self._origin is None:
            self.engine.rules.start(earlier[0])
        if earlier[0]["moves"] == self.state["moves"]:
            raise ValueError("there is no move to undo")
        self.engine.replay(earlier[0], self.state, self.field("moves") - 1)
        self.states[0] = earlier[0]

    def clone(self) -> Self:
        """An independent copy of the game, hidden cards included."""
        return self.from_states(copy_states(self.states), self._origin)

    __copy__ = clone

    def view(self, seat: Viewer | None = None) -> ViewType:
        """A copy of the position with the hidden cards blanked out.

        Args:
            seat: The viewer: a seat's number or "spectator". By default, the seat that is to move.

        Raises:
            ValueError: The game has no such seat.
        """
        seats, states = self.engine.rules.SEATS, copy_states(self.states)
        if seat is None:
            viewer = self.to_move
        else:
            viewer = SPECTATOR if seat == "spectator" else whole_number(seat, 0, seats - 1, "a seat")
        self.engine.hide_all(states, viewer)
        return self.view_type(states)  # type: ignore[return-value]

    @abstractmethod
    def _why_illegal(self, action: int) -> str: ...
