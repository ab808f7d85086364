"""Many games, or many views, in one array. Each gives the other: games are viewed, and views are sampled."""

import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peaktower.envs.engine import MOVER, copy_states, take_states
from peaktower.envs.game import Game, View, Viewer
from peaktower.envs.game_ids import ROWS, new_lanes
from peaktower.envs.layout import Observations
from peaktower.envs.playouts import playing_out
from peaktower.envs.state import SPECTATOR, Integers, States
from peaktower.envs.tower_poker.beliefs import checked_beliefs, sample_all_believed
from peaktower.envs.tower_poker.game import TowerPoker
from peaktower.envs.tripeaks.game import TriPeaks
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD, Cards
from peaktower.evaluators.checks import known_name, whole_number
from peaktower.evaluators.keys import Keys, fold_many, fold_rows, seed_key

#: Numbers of rows, a slice, or a boolean for each row.
Rows = slice | Sequence[int] | NDArray[Any]

MAX_GAMES = 10_000_000
#: By name, since the bots import this package.
LOAD_BOT = "peaktower.agents:load"
_GAME_TYPES: dict[str, type[Game[Any]]] = {game.name: game for game in (TriPeaks, TowerPoker)}


@dataclass(slots=True)
class Views:
    """N views of one game. Those that a match or an environment hands a bot are all of the seat to move."""

    view_type: type[View[Any]]
    #: (N,) states with the hidden cards blanked out, for compiled bots.
    states: States
    #: (N,) tells apart the games in progress, for bots that keep memory.
    game_ids: Integers
    #: (N,) seconds in each mover's bank, or `None` without a clock.
    time_left: NDArray[np.float64] | None = None
    increment: float = 0

    @classmethod
    def of(cls, views: Sequence[View[Any]]) -> "Views":
        """Gather single views.

        Raises:
            ValueError: They are not of one game, or one of them has no move to make.
        """
        if len({type(view) for view in views}) != 1 or not isinstance(views[0], View):
            raise ValueError("give one or more views, such as game.view(), all of the same game")
        for view in views:
            if not view.legal_actions():
                raise ValueError("the game is over" if view.over else "it is not the viewer's turn")
        first = views[0]
        states = first.states if len(views) == 1 else _joined(views)
        time_left = None if first.time_left is None else np.array([view.time_left for view in views], float)
        return cls(type(first), states, np.array([view.game_id for view in views]), time_left, first.increment)

    def __len__(self) -> int:
        return len(self.states)

    @overload
    def __getitem__(self, rows: int) -> View[Any]: ...
    @overload
    def __getitem__(self, rows: Rows) -> "Views": ...
    def __getitem__(self, rows: int | Rows) -> "View[Any] | Views":
        """One `View`, or a copy of some rows."""
        states, ids = _picked(self.states, rows), _picked(self.game_ids, rows)
        time_left = None if self.time_left is None else _picked(self.time_left, rows)
        if not _is_one(rows):
            return replace(self, states=states, game_ids=ids, time_left=time_left)
        return self.view_type(states, int(ids[0]), None if time_left is None else float(time_left[0]), self.increment)

    def __iter__(self) -> Iterator[View[Any]]:
        for row, game_id in enumerate(self.game_ids.tolist()):
            time_left = None if self.time_left is None else float(self.time_left[row])
            yield self.view_type(copy_states(self.states[row, None]), game_id, time_left, self.increment)

    @property
    def digests(self) -> Keys:
        """(N,) a key for each view, which is the same for equal views."""
        words = self.states.view(np.int64).reshape(len(self), self.states.itemsize // 8)
        return fold_rows(words)

    @property
    def can_move(self) -> NDArray[np.bool_]:
        """(N,) whether the game goes on and it is the viewer's turn."""
        return (self.states["viewer"] == self.states["to_move"]) & ~self.states["over"]

    @property
    def action_mask(self) -> NDArray[np.int8]:
        """(N, actions), with a 1 for each legal action."""
        return self.view_type.engine.action_masks(self.states)

    @property
    def observation(self) -> Observations:
        return self.observe()

    def observe(self, **options: bool) -> Observations:
        """(N, size), as an environment with these observation options gives them."""
        return self.view_type(_one_of(self.states)).layout(**options).observe(self.states)

    def sample(self, count: int = 1, *, seed: int | None = None, belief: ArrayLike | None = None) -> "Games":
        """Full games that fit the views: `count` rows for the first view, then `count` for the next, and so on.

        Args:
            count: Games for each view.
            seed: `None` takes fresh entropy.
            belief: Tower poker only: (52,) or (N, 52) weights from 0 up. The chance of each hand that the opponent
                may hold is then proportional to the product of its cards' weights. Cards already seen are ignored.

        Raises:
            ValueError: There would be more than 10,000,000 games, or the belief allows no hand.
        """
        count = whole_number(count, 1, MAX_GAMES // max(len(self), 1), "the number of samples")
        keys = fold_many(seed_key(seed, "worlds"), np.arange(len(self) * count))
        worlds = np.empty(len(keys), self.states.dtype)
        if belief is not None:
            sample_all_believed(self.states, checked_beliefs(self.states, belief), keys, worlds)
        else:
            self.view_type.engine.sample_all(self.states, keys, worlds)
        self.view_type.engine.sample_pasts(worlds, keys)
        return Games(self.view_type.game_type, worlds)


class Games:
    """N positions of one game, with all their cards. They belong to no episode: nothing is dealt again by itself.

    `games[3]` is a copy of one row as a `Game`, `games[rows]` is a copy of some rows, and `games[rows] = others` puts
    rows back. `rows` are numbers, a slice or N booleans. Make them with `of`, `deal`, `Views.sample` or `batch.games`.
    """

    __slots__ = ("game_type", "states")

    def __init__(self, game_type: type[Game[Any]], states: States) -> None:
        self.game_type = game_type
        #: (N,) the records that kernels take.
        self.states = states

    @classmethod
    def of(cls, games: Iterable[Game[Any]]) -> Self:
        """Copies of single games. Their modes and variants may differ.

        Raises:
            ValueError: There are none, one is a view, or they cannot share an array of observations.
        """
        games = list(games)
        if len({type(game) for game in games}) != 1 or not isinstance(games[0], Game):
            raise ValueError("give one or more games, all of the same kind; a view must be sampled first")
        return cls(type(games[0]), _joined(games))

    @classmethod
    def deal(
        cls, game: str, count: int | None = None, *, seed: int | None = None, decks: Any = None, **settings: Any
    ) -> Self:
        """New games.

        Args:
            game: "tripeaks" or "tower-poker".
            count: How many, up to 10,000,000. With `decks` it may be left out.
            seed: It gives the first deals of a batch with that seed. `None` takes fresh entropy.
            decks: A deck for each game, as the rows of an array or as texts. The seed then settles only the jokers.
            **settings: The keywords of the game's class, such as `mode` or `variant`.
        """
        game_type: Any = _GAME_TYPES[known_name(game, _GAME_TYPES, "game")]
        known = [*game_type(seed=0).settings, *["variant"] * (game_type is TowerPoker)]
        blank = game_type(seed=0, **{known_name(name, known, "setting"): settings[name] for name in settings})
        chosen = None if decks is None else checked_decks(blank, decks, count)
        rows = np.arange(whole_number(count if chosen is None else len(chosen), 1, MAX_GAMES, "the number of games"))
        states = np.empty(len(rows), blank.states.dtype)
        blank.engine.deal_all(states, blank.state, fold_many(fold_many(seed_key(seed, "batch deal"), rows), 0))
        if chosen is not None:
            states["deck"] = chosen
            blank.engine.start_rows(states, rows)
        return cls(game_type, states)

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        return f"<{len(self):,} games of {self.game_type.name}, {self.over.sum():,} of them over>"

    @overload
    def __getitem__(self, rows: int) -> Game[Any]: ...
    @overload
    def __getitem__(self, rows: Rows) -> "Games": ...
    def __getitem__(self, rows: int | Rows) -> "Game[Any] | Games":
        states = _picked(self.states, rows)
        return self._single(states) if _is_one(rows) else Games(self.game_type, states)

    def __setitem__(self, rows: int | Rows, others: "Game[Any] | Games") -> None:
        count = len(_picked(self.states["over"], rows))
        given = others if isinstance(others, Games) else Games.of([others])
        if given.game_type is not self.game_type or len(given) not in (1, count):
            raise ValueError(f"{count:,} rows of {self.game_type.name} cannot be replaced by {given!r}")
        if count and _layouts_differ(self.states[:1], given.states[:1]):
            raise ValueError(_MIXED_LAYOUTS)
        _opaque(self.states)[_index(rows)] = _opaque(given.states)

    def __iter__(self) -> Iterator[Game[Any]]:
        return (self[row] for row in range(len(self)))

    def copy(self) -> "Games":
        return Games(self.game_type, copy_states(self.states))

    __copy__ = copy

    @property
    def over(self) -> NDArray[np.bool_]:
        """(N,)"""
        return self.states["over"].copy()

    @property
    def to_move(self) -> Integers:
        """(N,) the seat to move, which is always 0 in TriPeaks."""
        return self.states["to_move"].astype(np.int64)

    @property
    def action_mask(self) -> NDArray[np.int8]:
        """(N, actions), with a 1 for each legal action, and all zeros in a finished game."""
        return self.game_type.engine.action_masks(self.states)

    @property
    def returns(self) -> NDArray[np.float32]:
        """(N, seats): +1, 0 or -1 once a game of tower poker is over, and 0 before. In TriPeaks, the points so far."""
        return self.game_type.engine.returns(self.states)

    def play(self, actions: ArrayLike) -> None:
        """Play one action in each game, in place. A finished game ignores its action.

        Raises:
            IllegalActionError: An action is illegal. Then no game changes.
            ValueError: The actions are not N whole numbers.
        """
        self._play(np.arange(len(self)), as_actions(actions, len(self), "the actions"), "game")

    def views(self, seat: Viewer | None = None) -> Views:
        """What a seat, by default each game's mover, or a "spectator" may know. Their `game_ids` are the rows."""
        states = copy_states(self.states)
        self.game_type.engine.hide_all(states, self._viewer(seat))
        return Views(self.game_type.view_type, states, np.arange(len(self)))

    def observe(self, seat: Viewer | None = None, **options: bool) -> Observations:
        """(N, size), as a seat, by default each game's mover, observes with an environment's observation options."""
        engine, layout = self.game_type.engine, self.game_type.view_type(_one_of(self.states)).layout(**options)
        if layout.blocks != (engine.observation.POSITION,):
            return self.views(seat).observe(**options)
        observations = np.empty((len(self), layout.size), np.int8)
        engine.observe_all(self.states, self._viewer(seat), np.empty(1, self.states.dtype)[0], observations)
        return observations

    def critic_state(self, **options: bool) -> Observations:
        """(N, size) with the hidden cards, for a centralised critic. Never give it to a policy.

        In TriPeaks it is the observation with `all_open`. In tower poker it is seat 0's observation, then seat 1's,
        and then each card's place in the hidden deck, from 1 for the top, or 0 if it is elsewhere. The options are
        those of `observe`.
        """
        if self.game_type is TriPeaks:
            opened = self.copy()
            opened.states["all_open"] = True
            return opened.observe(**options)
        # Places are counted from the top of the hidden deck, so those of the cards dealt already are 0 or less.
        depths = np.arange(1 - DECK_SIZE, 1, dtype=np.int8) + self.states["hidden_left"][:, None]
        by_card = np.zeros((len(self), DECK_SIZE + 1), np.int8)  # the spare last column is that of `NO_CARD`
        np.put_along_axis(by_card, self.states["deck"], np.maximum(depths, 0), axis=1)
        return np.hstack([self.observe(0, **options), self.observe(1, **options), by_card[:, :DECK_SIZE]])

    def play_out(self, bot: Any, seed: int | None = 0, *, keys: Keys | None = None) -> NDArray[np.float32]:
        """Finish every game in place, and give their `returns`.

        Args:
            bot: Anything that `load` takes, or a list with one for each seat. It is given only views.
            seed: The bots' keys follow from it, the row and the move.
            keys: (N,) in place of the seed and the rows.

        Raises:
            IllegalActionError: A bot chose an illegal action. The games stay as they were before that move.
        """
        seats = self.game_type.engine.rules.SEATS
        given = list(bot) if isinstance(bot, list | tuple) else [bot]
        if len(given) not in (1, seats):
            raise ValueError(f"give one bot, or one for each of the {seats} seats, not {len(given)}")
        bots = [pkgutil.resolve_name(LOAD_BOT)(self.game_type.name, each) for each in given]
        keys = fold_many(seed_key(seed, "playouts"), np.arange(len(self))) if keys is None else keys
        keys = fold_many(as_actions(keys, len(self), "the keys"), -1)
        if not len(begun := np.flatnonzero(~self.over)):
            return self.returns
        if self._play_out_by_scripts(bots, keys):
            return self.returns
        first_ids = new_lanes(seats) + ROWS * np.arange(seats)
        for seat in range(seats):
            bots[seat % len(bots)].begin(begun + first_ids[seat])
        while len(going := np.flatnonzero(~self.states["over"])):
            movers = self.states["to_move"][going].astype(np.int64)
            for number, each in enumerate(bots):
                own = slice(None) if len(bots) == 1 else movers == number
                if len(rows := going[own]):
                    states = take_states(self.states, rows)
                    self.game_type.engine.hide_all(states, MOVER)
                    views = Views(self.game_type.view_type, states, rows + first_ids[movers[own]])
                    actions = each.act_batch(views, fold_many(keys[rows], states["moves"]))
                    self._play(rows, as_actions(actions, len(rows), "the bot's actions"), "the bot, in game")
        for seat in range(seats):
            bots[seat % len(bots)].end_games(begun + first_ids[seat])
        return self.returns

    def _play_out_by_scripts(self, bots: list[Any], keys: Keys) -> bool:
        """Whether it could. It changes nothing otherwise, so that the slow way finds and names an illegal action."""
        scripts = [bot.stateless and bot.script_for(self.game_type.name) for bot in bots]
        if not all(scripts):
            return False
        for bot in bots:
            bot.check_variant(self.states)
        played, play_out = copy_states(self.states), playing_out(self.game_type.engine.rules, scripts[0], scripts[-1])
        if finished := play_out(played, keys, np.empty(1, played.dtype)):
            self.states.view(np.uint8)[:] = played.view(np.uint8)
        return finished

    def _play(self, rows: Integers, actions: Integers, where: str) -> None:
        if (index := self.game_type.engine.play_rows(self.states, rows, actions)) >= 0:
            refuse(self[int(rows[index])], actions[index], f"{where} {rows[index]}: ")

    def _viewer(self, seat: Viewer | None) -> int:
        if seat is None or isinstance(seat, str):
            return MOVER if seat is None else {"spectator": SPECTATOR}[known_name(seat, ["spectator"], "viewer")]
        return whole_number(seat, 0, self.game_type.engine.rules.SEATS - 1, "a seat")

    def _single(self, states: States) -> Game[Any]:
        """It can be undone to its deal if its moves lead there from its deck, which those of a sample need not."""
        engine, dealt = self.game_type.engine, copy_states(states)
        if NO_CARD not in self.game_type.from_states(states).deck:
            engine.rules.start(dealt[0])
            engine.replay(dealt[0], states[0], int(states["moves"][0]))
            if dealt.tobytes() == states.tobytes():
                return self.game_type.from_states(states)
        return self.game_type.from_states(states, origin=copy_states(states))


_MIXED_LAYOUTS = "positions with all_open and without it have different observations, so they cannot share an array"


def to_numpy(array: Any) -> NDArray[Any]:
    """Any array: a torch tensor on any device too, and bfloat16, which NumPy lacks."""
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        array = array.float() if array.is_floating_point() and array.itemsize < 4 else array
    plain = np.asarray(array)
    return plain.astype(np.float32) if plain.dtype.kind == "V" and "float" in plain.dtype.name else plain


def as_actions(actions: ArrayLike, count: int, what: str) -> Integers:
    array = actions if type(actions) is np.ndarray else to_numpy(actions)
    if array.shape != (count,) or (array.dtype.kind not in "iu" and count):
        raise ValueError(f"{what} must be {count:,} whole numbers, not {array.dtype} of shape {array.shape}")
    return np.ascontiguousarray(array, np.int64)


def refuse(game: Game[Any], action: int, where: str) -> None:
    """Raise the game's own error for an action, which names the cause."""
    try:
        game.check(int(action))
    except ValueError as error:
        raise type(error)(f"{where}{error}") from None


def checked_decks(blank: Game[Any], decks: Iterable[Cards], count: int | None) -> NDArray[np.int8]:
    """(N, 52) as states hold them, from an array of numbers or from decks as the game's class takes them."""
    if isinstance(decks, str) or not isinstance(decks, Iterable):
        raise ValueError(f"decks must be a sequence of decks, not {decks!r:.40}")
    cards = np.sort(blank.deck)
    is_array = isinstance(decks, np.ndarray) and decks.dtype.kind in "iu" and decks.shape[1:] == cards.shape
    if not (is_array and (np.sort(decks, axis=1) == cards).all()):  # type: ignore[call-overload]
        game_type: Any = type(blank)
        parsed = []
        for row, deck in enumerate(decks):
            try:
                parsed.append(game_type(deck=deck, **blank.settings).deck)
            except ValueError as error:
                raise ValueError(f"deck {row}: {error}") from None
        decks = parsed
    given = np.array(decks, np.int8).reshape(-1, len(cards))
    checked = np.pad(given, ((0, 0), (DECK_SIZE - len(cards), 0)), constant_values=NO_CARD)
    if count not in (None, len(checked)):
        raise ValueError(f"{count:,} games need as many decks, not {len(checked):,}")
    return checked


def _joined(positions: Sequence[Game[Any] | View[Any]]) -> States:
    states = np.frombuffer(bytearray().join(each.states.tobytes() for each in positions), positions[0].states.dtype)
    if _layouts_differ(states, states[:1]):
        raise ValueError(_MIXED_LAYOUTS)
    return states


def _layouts_differ(states: States, other: States) -> bool:
    return "all_open" in (states.dtype.names or ()) and bool((states["all_open"] != other["all_open"]).any())


def _one_of(states: States) -> States:
    return states[:1] if len(states) else np.zeros(1, states.dtype)


def _is_one(rows: int | Rows) -> bool:
    return isinstance(rows, int | np.integer)


def _index(rows: int | Rows) -> Any:
    return [rows] if _is_one(rows) else rows


def _opaque(array: NDArray[Any]) -> NDArray[np.void]:
    """Each entry as so many bytes, which NumPy copies at once. It would copy a record field by field."""
    return array.view(np.dtype((np.void, array.itemsize)))


def _picked(array: NDArray[Any], rows: int | Rows) -> NDArray[Any]:
    """A copy. NumPy's own indexing checks the range, and gives its meaning to a negative number, a slice or a mask."""
    picked = None if isinstance(rows, bool | tuple) else _opaque(array)[_index(rows)]
    if picked is None or picked.ndim != 1:
        raise IndexError(
            f"pick rows by a number, a slice, a list of numbers or {len(array):,} booleans, not {rows!r:.60}"
        )
    return (picked if picked.flags.owndata else picked.copy()).view(array.dtype)
