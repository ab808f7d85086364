"""An environment with strings in and out. It has the calls of Gymnasium's, and needs no framework."""

import pkgutil
from typing import Any

import numpy as np

from peaktower.envs.arrays import LOAD_BOT, Games, Views, refuse
from peaktower.envs.bots import Bot
from peaktower.envs.game import Game
from peaktower.envs.game_ids import new_lanes
from peaktower.envs.games import game_spec
from peaktower.envs.state import Integers
from peaktower.envs.text.prompts import prompt
from peaktower.envs.text.replies import parse_reply
from peaktower.envs.tower_poker.game import TowerPokerView
from peaktower.envs.tower_poker.variants import are_resized
from peaktower.evaluators.checks import flag, known_name, whole_number
from peaktower.evaluators.keys import below, fold, seed_key

REWARDS = ("result", "cost", "adjusted")
FALLBACKS = ("forfeit", "random")
MAX_RETRIES = 20
# By name, since the judge imports this package.
_JUDGE = "peaktower.agents:Judge"

Info = dict[str, Any]


class TextEnv:
    """One game at a time for a language model, against a bot or against another model.

    Args:
        game: "tripeaks" or "tower-poker".
        opponent: Tower poker: anything that `load` takes. With `None`, replies are wanted for both seats, and
            `to_move` says whose each text is.
        seat: The model's seat against a bot: 0, 1 or, by default, one that follows from the seed.
        reward: "result" pays the points of each move in TriPeaks, and +1, 0 or -1 at the end of tower poker.
            "adjusted" also takes off the luck of the cards at the end. "cost" pays minus what each move gives away,
            in points or in shares of a win.
        judge: The bot whose values give the costs. By default `value`, or `cards` in a smaller variant.
        retries: How many bad replies in a row are answered with the cause, and no more.
        fallback: What one more brings: "forfeit", which never pays, or a "random" legal move.
        repeat_rules: Put the rules in every text, for a model that sees no earlier ones. Otherwise only a seat's first
            text has them.
        **settings: The game's keywords, such as `mode`, `variant` or `all_open`.

    Attributes:
        game: The game in progress, with its hidden cards.
        seats: The seats whose replies are wanted in this game.
        returns: Each seat's rewards so far, added up.

    Raises:
        ValueError: An argument is unknown or out of range, or the opponent cannot play this variant.
    """

    def __init__(
        self,
        game: str,
        *,
        opponent: Any = "random",
        seat: int | None = None,
        reward: str = "result",
        judge: Any = None,
        retries: int = 2,
        fallback: str = "forfeit",
        repeat_rules: bool = False,
        **settings: Any,
    ) -> None:
        self._spec = spec = game_spec(game)
        self._settings = spec.settings(**settings)
        self.game: Game[Any] = spec.new(**self._settings)
        self._bot = pkgutil.resolve_name(LOAD_BOT)(game, opponent) if spec.seats > 1 and opponent is not None else None
        if self._bot:
            self._bot.check_variant(self.game.states)
        elif seat is not None:
            raise ValueError("`seat` is the model's place against a bot, and here there is none")
        self._seat = None if seat is None else whole_number(seat, 0, spec.seats - 1, "the seat")
        self._reward, self._fallback = (
            known_name(reward, REWARDS, "reward"),
            known_name(fallback, FALLBACKS, "fallback"),
        )
        if judge is not None and reward != "cost":
            raise ValueError('a judge gives the costs of moves, so it needs reward="cost"')
        judge = ("cards" if are_resized(self.game.states)[0] else "value") if judge is None else judge
        if reward != "result":
            self._judge = pkgutil.resolve_name(_JUDGE)(game, judge)
        if reward == "cost":
            self._judge.check_variant(self.game.states)
        self._retries = whole_number(retries, 0, MAX_RETRIES, "retries")
        self._repeats_rules = flag(repeat_rules, "repeat_rules")
        self._key, self._is_playing, self._begun = seed_key(None), False, list[tuple[Bot, Integers]]()
        self.seats, self.returns = list(range(spec.seats)), [0.0] * spec.seats

    @property
    def to_move(self) -> int:
        """The seat for which the last text is meant, and whose reply `step` takes."""
        return self.game.to_move

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, Info]:
        """Begin a game, and give its first text and `step`'s info.

        Args:
            seed: It gives the deal of `TriPeaks(seed)` or `TowerPoker(seed=seed)`, and settles the seat and the
                opponent's luck. Without one, the game follows from the last seed, or is fresh if there was none.
            options: The `deck` and the `jokers`, in place of the seed's.
        """
        seed = fold(self._key, -1) % (1 << 64) if seed is None else seed
        deal = {known_name(name, ("deck", "jokers"), "option"): cards for name, cards in (options or {}).items()}
        key, game = seed_key(seed, "text env"), self._spec.new(**self._settings, **deal, seed=seed)
        self.close()
        self._key, self.game, self._is_playing = key, game, True
        self.returns, self._bad_replies = [0.0] * self._spec.seats, 0
        #: By seat, how many moves had been made when it was last told the position.
        self._told: dict[int, int] = {}
        if self._bot:
            self.seats = [below(fold(key, -2), 2) if self._seat is None else self._seat]
            self._bots_games = self._begin(self._bot, 1)
        if self._reward == "cost":
            self._judges_games = self._begin(self._judge.bot, len(self.seats))
        self._let_bot_move()
        return self._text(), self._info(None, None)

    def step(self, reply: str) -> tuple[str, float, bool, bool, Info]:
        """Play the move in a reply, and then any of the bot's.

        Returns:
            The next text, the reward of the seat that replied, whether the game is over, `False` as no game is cut
                short, and the info. That has `to_move`, `returns`, the `move` that was played or `None`, the `error`
                of a bad reply or `None`, and whether it has `forfeited` the game.

        Raises:
            ValueError: No game is in progress, or the reply is not text.
        """
        if not self._is_playing:
            raise ValueError("no game is in progress: call reset()")
        if not isinstance(reply, str):
            raise ValueError(f"a reply is text, not a {type(reply).__name__}")
        seat, view, error = self.to_move, self.game.view(), None
        before = self.returns[seat]
        try:
            action = parse_reply(view, reply)
        except ValueError as refusal:
            error, self._bad_replies = str(refusal), self._bad_replies + 1
            if self._bad_replies <= self._retries:
                return error, 0.0, False, False, self._info(None, error)
            if self._fallback == "forfeit":
                self.finish()
                text = f"After {self._bad_replies} bad replies in a row, you have forfeited the game."
                return text, self.returns[seat] - before, True, False, self._info(None, error, forfeited=True)
            action = self.game.engine.rules.random_action(view.state, self._move_key())
        self._bad_replies, move = 0, view.action_name(action)
        if self._reward == "cost":
            self.returns[seat] -= float(self._judge.costs(self._movers_views(self._judges_games), [action]).cost[0])
        self._play(action)
        self._let_bot_move()
        if self.game.over:
            self.close()
        text = self._ending(seat) if self.game.over else self._text()
        if error and (self.game.over or self.to_move == seat):
            text = f"That reply cannot be played either, so {move} was played at random.\n\n{text}"
        return text, self.returns[seat] - before, self.game.over, False, self._info(move, error)

    def finish(self) -> float:
        """The return of the model's seat, or of seat 0. A game in progress is forfeited, so stopping never pays."""
        if self._is_playing:
            if self._reward == "cost":
                self.returns[self.to_move] -= self._forfeit_cost()
            self._pay(forfeited=True)
            self.close()
        return self.returns[self.seats[0]]

    def close(self) -> None:
        """Leave any game in progress without a result."""
        self._is_playing = False
        while self._begun:
            bot, ids = self._begun.pop()
            bot.end_games(ids)

    def _begin(self, bot: Bot, seats: int) -> Integers:
        self._begun.append((bot, ids := new_lanes() + np.arange(seats)))
        bot.begin(ids.copy())
        return ids

    def _forfeit_cost(self) -> float:
        view = self.game.view()
        if isinstance(view, TowerPokerView):
            # The opponent's mistakes can restore a lost position again and again, so each turn could cost a whole win.
            return sum(view.variant.side_size - len(side) for side in view.sides[self.to_move])
        worth = self._judge.costs(self._movers_views(self._judges_games), view.legal_actions()[:1]).value[0]
        return max(float(worth) - view.score, 0)

    def _movers_views(self, ids: Integers) -> Views:
        """`ids` are a bot's for the seats that it sees."""
        views = Views.of([self.game.view()])
        views.game_ids = ids[[self.to_move % len(ids)]]
        return views

    def _move_key(self) -> int:
        return fold(self._key, len(self.game.history))

    def _play(self, action: int) -> None:
        self.game.play(action)
        self._pay()

    def _pay(self, *, forfeited: bool = False) -> None:
        if self._reward == "cost":
            return
        seats, luck = range(self._spec.seats), 0.0
        if self._reward == "adjusted" and (forfeited or self.game.over):
            # A share of a win is half the way from -1 to +1.
            luck = len(seats) * float(self._judge.game_luck(Games.of([self.game]), np.array([fold(self._key, -3)]))[0])
        earned = self.game.engine.rewards.earned
        self.returns = [float(earned(self.game.state, seat, 0, forfeited)) - (-1) ** seat * luck for seat in seats]

    def _let_bot_move(self) -> None:
        while not self.game.over and self.to_move not in self.seats:
            assert self._bot
            [action] = self._bot.act_batch(self._movers_views(self._bots_games), np.array([self._move_key()]))
            refuse(self.game, action, "the opponent's ")
            self._play(int(action))

    def _text(self) -> str:
        view, told = self.game.view(), self._told.get(self.to_move)
        self._told[self.to_move] = len(view.history)
        text = prompt(view, rules=self._repeats_rules or told is None)
        theirs = view.history[0 if told is None else told + 1 :]
        return f"The opponent played: {', '.join(map(view.action_name, theirs))}\n\n{text}" if theirs else text

    def _ending(self, seat: int) -> str:
        standing = self.game.standing()
        if "score" in standing:
            return f"The game is over. You scored {standing['score']} points."
        outcome = {seat: "you won", None: "it is tied"}.get(standing["winner"], "you lost")
        return f"The game is over, and {outcome}: {standing['points'][seat]:g} to {standing['points'][1 - seat]:g}."

    def _info(self, move: str | None, error: str | None, *, forfeited: bool = False) -> Info:
        return {
            "to_move": self.to_move,
            "returns": tuple(self.returns),
            "move": move,
            "error": error,
            "forfeited": forfeited,
        }
