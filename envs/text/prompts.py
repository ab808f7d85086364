"""What a model is told. It follows from the present position alone, so a typed position gets the same prompt."""

from collections.abc import Iterator
from typing import Any, Protocol

from peaktower.envs.arrays import Views
from peaktower.envs.game import View
from peaktower.envs.text import tower_poker, tripeaks
from peaktower.envs.text.words import Mention
from peaktower.evaluators.cards import RANK_NAMES

_CARDS = (
    f"A card is written as its rank and its suit. The ranks are {' '.join(RANK_NAMES)}, where T is the ten. "
    "The suits are c (clubs), d (diamonds), h (hearts) and s (spades)."
)


class Wording(Protocol):
    """A game's module in this room."""

    def rules_text(self, view: Any) -> str: ...
    def position_text(self, view: Any) -> str: ...
    def turn_text(self, view: Any) -> str: ...
    def mentions(self, view: Any, phrase: str) -> Iterator[Mention]: ...


_WORDINGS: dict[str, Wording] = {"tripeaks": tripeaks, "tower-poker": tower_poker}


def prompt(view: View[Any], *, rules: bool = True) -> str:
    """The rules of the view's mode and variant, its position, its legal moves and how to answer.

    Args:
        view: The view of the seat that is to move.
        rules: False leaves out the rules, for the later turns of a conversation.

    Raises:
        ValueError: It is not a view, or the viewer has no move.
    """
    wording = wording_of(view)
    parts = [f"The position:\n```\n{wording.position_text(view)}\n```", wording.turn_text(view), request(view)]
    return "\n\n".join([wording.rules_text(view), _CARDS, *parts] if rules else parts)


def position_text(view: View[Any]) -> str:
    """The mover's position as `parse_view` reads it.

    Raises:
        ValueError: It is not a view, or the viewer has no move.
    """
    return wording_of(view).position_text(view)


def request(view: View[Any]) -> str:
    """It ends each prompt and each refusal. It has no example, since a weak model would copy that."""
    moves = ", ".join(map(view.action_name, view.legal_actions()))
    return f'Legal moves: {moves}\n\nEnd your reply with a line that has "Answer:" and exactly one of the legal moves.'


def wording_of(view: View[Any]) -> Wording:
    if not isinstance(view, View):
        raise ValueError(f"give a view, such as game.view(), not a {type(view).__name__}")
    Views.of([view])
    return _WORDINGS[view.name]
