"""One call to a server with OpenAI's chat API. The key is read for each call, so no bot holds it."""

import functools
import importlib.util
import json
import os
import re
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from peaktower.agents.calls import UnavailableError
from peaktower.evaluators.extras import install_advice

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"

Messages = list[dict[str, str]]

# Beside these, every status from 500 on may pass.
_PASSING_STATUSES = (408, 409, 425, 429)
# Refusals of one conversation, which would come again however often the run was resumed.
_FILTERED = re.compile("content_filter|content_policy|invalid_prompt")
_TOO_LONG = re.compile("context.(?:length|size|window)|too long|too many tokens", re.IGNORECASE)
_CONNECT_SECONDS, _SHOWN_LENGTH = 10, 300
# A shorter key is a placeholder such as "none", and hiding it would spoil ordinary words.
_SHORTEST_SECRET = 8
_making_client = threading.Lock()


class Answer(NamedTuple):
    """What a model said. A function may return one in place of the plain text, to have its tokens counted."""

    reply: str
    input_tokens: int = 0
    output_tokens: int = 0
    #: The thinking that a server gives apart from the reply. It goes only to the transcript.
    reasoning: str = ""
    #: In the words of OpenAI's API, such as "stop", or "length" at the limit of tokens.
    finish_reason: str = "stop"

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason in ("length", "content_filter")


class BusyError(ConnectionError):
    """A failure that may pass, with any seconds that the server asked to be left alone for."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def check_access(url: str | None, key_variable: str | None) -> None:
    """Raise a `ValueError` if no call could succeed. The errors repeat neither value, which may be a misplaced key."""
    if not importlib.util.find_spec("openai"):
        raise ValueError(f"the bot chat needs the openai client: {install_advice('chat')}")
    if key_variable is not None and not os.environ.get(str(key_variable)):
        raise ValueError("key_variable must be the name of an environment variable that is set, and not the key itself")
    if not (key := _key(key_variable)).isascii() or not key.isprintable():
        raise ValueError("the key in the environment has characters that no key has: copy it again")
    if url is None and not (key or os.environ.get("OPENAI_BASE_URL")):
        raise ValueError(f"give the server, as in url=http://127.0.0.1:8000/v1, or set {DEFAULT_KEY_VARIABLE}")
    if url is not None:
        parts = urlsplit(str(url))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("url must be like http://127.0.0.1:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError(f"url must hold no password and no query: put the key in {DEFAULT_KEY_VARIABLE}")


def complete(
    messages: Messages, model: str, url: str | None, key_variable: str | None, seconds: float, extra: Mapping[str, Any]
) -> Answer:
    """The errors are raised without their causes, which hold the request and so the key.

    Raises:
        BusyError: The call may succeed later.
        UnavailableError: It never will.
    """
    import openai

    key = _key(key_variable)

    def hidden(text: object) -> str:
        whole = str(text or "").encode(errors="replace").decode()
        return whole.replace(key, "[the key]") if len(key) >= _SHORTEST_SECRET else whole

    def shown(text: object) -> str:
        return "".join(sign if sign.isprintable() else " " for sign in hidden(text)[:_SHOWN_LENGTH])

    with _making_client:
        client = _client(url or os.environ.get("OPENAI_BASE_URL"), key, seconds)
    try:
        body = client.post("/chat/completions", body={"model": model, "messages": messages, **extra}, cast_to=object)
    except openai.APIStatusError as error:
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause, wait = f"status {error.status_code}, {shown(said)}", error.response.headers.get("retry-after", "")
        if error.status_code in _PASSING_STATUSES or error.status_code >= 500:
            raise BusyError(cause, float(wait) if wait.replace(".", "", 1).isdecimal() else 0) from None
        if _FILTERED.search(str(error.body)):
            return Answer("", finish_reason="content_filter")
        # A prompt that is too long by itself is the user's to mend. The model's bad replies made a retry so long.
        if _TOO_LONG.search(str(error.body)) and any(message["role"] == "assistant" for message in messages):
            return Answer("", finish_reason="length")
        raise UnavailableError(f"{client.base_url} refused the call: {cause}") from None
    except (openai.APIConnectionError, json.JSONDecodeError) as error:
        raise BusyError(f"no answer from {client.base_url}: {shown(error.__cause__ or error)}") from None
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, finish_reason = choice["message"], shown(choice.get("finish_reason") or "stop")
        reply = message.get("content") or ""
        if isinstance(reply, list):
            reply = "".join(part.get("text", "") for part in reply)
        tokens = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        return Answer(hidden(reply), next(tokens), next(tokens), hidden(reasoning), finish_reason)
    except (TypeError, LookupError, AttributeError, ValueError):
        if isinstance(body, dict) and body.get("error"):  # some gateways pass a failure on with the status 200
            raise BusyError(shown(body["error"])) from None
        raise UnavailableError(f"{client.base_url} does not speak the chat API. It sent: {shown(body)}") from None


def _key(variable: str | None) -> str:
    return os.environ.get(str(variable or DEFAULT_KEY_VARIABLE), "").strip()


@functools.lru_cache(16)
def _client(url: str | None, key: str, seconds: float) -> Any:
    """It tries no call twice. The caller decides that, since a call that timed out may have been paid for."""
    import openai

    timeout = openai.Timeout(seconds, connect=_CONNECT_SECONDS)
    return openai.OpenAI(base_url=url, api_key=key or "none", timeout=timeout, max_retries=0)


if hasattr(os, "register_at_fork"):  # a child must not share its parent's connections
    os.register_at_fork(after_in_child=_client.cache_clear)
