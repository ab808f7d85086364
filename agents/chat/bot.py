"""The bot `chat`: it asks a language model for each move."""

import json
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from peaktower.agents.calls import (
    NO_MOVE,
    CallingBot,
    Ledger,
    RandomMoveWarning,
    UnavailableError,
    Usage,
    current_ledger,
)
from peaktower.agents.chat import server
from peaktower.agents.chat.calling import Caller
from peaktower.agents.chat.lines import Line
from peaktower.agents.chat.server import Answer, Messages
from peaktower.agents.compiled import RandomBot
from peaktower.agents.registry import BOTS
from peaktower.envs.arrays import Views
from peaktower.envs.bots import checked_batch
from peaktower.envs.game import View
from peaktower.envs.state import Integers
from peaktower.envs.text import parse_reply, prompt
from peaktower.envs.text.env import FALLBACKS, MAX_RETRIES
from peaktower.evaluators.checks import known_name, positive_number, whole_number
from peaktower.evaluators.keys import Keys

PARAMETERS = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort")
MAX_AT_ONCE, MAX_SECONDS = 512, 24 * 60 * 60

# A retry repeats only so much of the end of a bad reply, or else a model that rambles would overflow its context.
_ECHOED_LENGTH = 1000
# A client's own timeout comes so much later than the bot's, which stops the run.
_GRACE_SECONDS = 2


class ChatBot(CallingBot):
    """Plays either game by asking a language model. Each move is a conversation of its own, which begins with `prompt`.

    A move that is forced is played without a call.

    Args:
        model: The name of a model on a server with OpenAI's chat API. Or a function from a list of messages, each a
            dict with `role` and `content`, to the reply's text or an `Answer`. It is called from up to `at_once`
            threads. Its `ConnectionError` or `TimeoutError` is waited out, and any other error stops the run.
        url: The server, as in "http://127.0.0.1:8000/v1". By default `OPENAI_BASE_URL`, or else OpenAI's own.
        key_variable: The environment variable that holds the key; `OPENAI_API_KEY` by default.
        at_once: The most calls at a time, for all of a match's workers together.
        retries: How often a bad reply is answered with its cause and asked for again.
        fallback: What follows the last of them: a "random" legal move, or a "forfeit".
        timeout: The seconds that one reply may take.
        patience: The seconds for which a server may fail every call, as when it is down or over its rate.
        system: A system message to put first.
        extra: More fields for each request, such as `{"top_k": 20}`.
        seed: For the random moves of `act`.
        **parameters: The request's `temperature`, `top_p`, `max_tokens`, `max_completion_tokens` and
            `reasoning_effort`. The server chooses those that are left out.

    Raises:
        ValueError: An option is unknown or out of range, or the `chat` extra is not installed.
    """

    incidental = BOTS["chat"].incidental

    def __init__(
        self,
        model: str | Callable[[Messages], str | Answer] = "",
        *,
        url: str | None = None,
        key_variable: str | None = None,
        at_once: int = 32,
        retries: int = 2,
        fallback: str = "random",
        timeout: float = 600,
        patience: float = 90,
        system: str = "",
        extra: Mapping[str, Any] | None = None,
        seed: int | None = 0,
        **parameters: Any,
    ) -> None:
        super().__init__(seed)
        options = ("model", *self.incidental, "retries", "fallback", "system", "extra", *PARAMETERS)
        self.parameters = {known_name(name, options, "option of chat"): parameters[name] for name in parameters}
        self.parameters |= json.loads(json.dumps(dict(extra or {})))
        if callable(model):
            if url or key_variable or self.parameters:
                raise ValueError("a function makes its own calls, so it takes no url, key or parameters of a request")
        elif model in ("", None):
            raise ValueError("name the model, as in chat@model=NAME,url=http://127.0.0.1:8000/v1")
        elif isinstance(model, float):  # its last zeros are lost already
            raise ValueError("a model's name that looks like a number needs quotes, as in \"chat@model='3.10'\"")
        else:
            server.check_access(url, key_variable)
        self.model, self.url, self.key_variable = model if callable(model) else str(model), url, key_variable
        self.__name__ = getattr(model, "__name__", type(model).__name__) if callable(model) else str(model)
        self.at_once = whole_number(at_once, 1, MAX_AT_ONCE, "at_once")
        self.retries = whole_number(retries, 0, MAX_RETRIES, "retries")
        self.fallback, self.system = known_name(fallback, FALLBACKS, "fallback"), str(system)
        self.timeout = positive_number(timeout, MAX_SECONDS, "timeout")
        self.patience = 0.0 if patience == 0 else positive_number(patience, MAX_SECONDS, "patience")

    @property
    def games_at_once(self) -> int:  # type: ignore[override]
        return self.at_once

    @property
    def is_batched(self) -> bool:
        """Larger blocks would save no call, and a match would show its progress less often."""
        return False

    def messages(self, view: View[Any]) -> Messages:
        """The conversation that asks for a move. Override it for a prompt of your own."""
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": prompt(view)}]

    @checked_batch
    def act_batch(self, views: Views, keys: Keys) -> Integers:
        ledger, actions = current_ledger() or Ledger(), RandomBot().act_batch(views, keys)
        if ledger.is_rehearsal or not len(rows := np.flatnonzero(views.action_mask.sum(axis=1) > 1)):
            return actions
        line = Line(ledger.folder, [self.url, self.__name__], self.at_once)
        caller = Caller(self.__name__, line, self.at_once, self.timeout, self.patience * ledger.waits)
        asked = [(view, self.messages(view)) for view in views[rows]]
        with ledger.waiting():
            chosen = np.array(caller.map(lambda row: self._move(*asked[row], ledger, caller), len(rows)))
        if (failed := chosen == NO_MOVE).any() and (ledger.demands_moves or not current_ledger()):
            cause = f"{self.__name__} named no legal move in {1 + self.retries} {'tries' if self.retries else 'try'}"
            if self.fallback == "forfeit" or ledger.demands_moves:
                raise ValueError(cause)
            warnings.warn(f"{cause}, so a random one is played", RandomMoveWarning, stacklevel=3)
        at_random = failed & (self.fallback == "random")
        ledger.count(Usage(moves=len(rows), random_moves=int(at_random.sum())))
        actions[rows[~at_random]] = chosen[~at_random]
        return actions

    def _move(self, view: View[Any], messages: Messages, ledger: Ledger, caller: Caller) -> int:
        for attempt in range(1 + self.retries):
            answer = self._answer(view, messages, attempt, ledger, caller)
            action, error = _read(view, answer)
            faults = {"bad_replies": 1, "cut_replies": int(answer.is_cut_off)} if error else {}
            ledger.count(Usage(1, answer.input_tokens, answer.output_tokens, **faults))
            if not error:
                break
            echo = answer.reply[-_ECHOED_LENGTH:].strip() or "(no reply)"  # some servers refuse an empty message
            messages = [*messages, {"role": "assistant", "content": echo}, {"role": "user", "content": error}]
        return action

    def _answer(self, view: View[Any], messages: Messages, attempt: int, ledger: Ledger, caller: Caller) -> Answer:
        """From the transcript if it is there, and else from a call that then goes into it."""
        request = [self.__name__, ledger.identity if callable(self.model) else self.parameters, messages]
        if stored := ledger.recall(view.game_id, request):
            return Answer(*(stored[name] for name in Answer._fields))
        with caller.call(partial(self._ask, messages)) as (answer, seconds):
            action, error = _read(view, answer)
            place = {"model": self.__name__, "seat": view.to_move, "move": len(view.history), "attempt": attempt}
            said = {"messages": messages, **answer._asdict(), "seconds": round(seconds, 3)}
            reading = {"action": None if error else view.action_name(action), "error": error}
            ledger.store(view.game_id, request, place | said | reading)
        return answer

    def _ask(self, messages: Messages) -> Answer:
        if isinstance(self.model, str):
            seconds = self.timeout + _GRACE_SECONDS
            return server.complete(messages, self.model, self.url, self.key_variable, seconds, self.parameters)
        try:
            said = self.model([dict(message) for message in messages])
        except (ConnectionError, TimeoutError):
            raise
        except Exception as error:  # another client's errors cannot be told from a server's, and neither is a bad move
            raise UnavailableError(f"{self.__name__} failed: {type(error).__name__}: {error}") from error
        if not isinstance(said, str | Answer | None):
            raise UnavailableError(f"{self.__name__} must return the reply's text, not a {type(said).__name__}")
        answer = said if isinstance(said, Answer) else Answer(said or "")
        return Answer(answer.reply or "", int(answer.input_tokens), int(answer.output_tokens), *answer[3:])


def _read(view: View[Any], answer: Answer) -> tuple[int, str | None]:
    """The action, or else why there is none."""
    try:
        return parse_reply(view, answer.reply, cut_off=answer.is_cut_off), None
    except ValueError as refusal:
        return NO_MOVE, str(refusal)
