"""Finding the move in a model's reply.

The reply is made plain and cut into phrases, and each move that a phrase names is as firm as the words round it. The
firmest counts. Nothing is guessed: a wrong reading would pass for the model's own move, and a refusal costs one retry.
"""

import contextlib
import enum
import html
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from peaktower.envs.game import View
from peaktower.envs.text.prompts import request, wording_of
from peaktower.envs.text.words import Mention

#: Only so many characters are read, from the end of what follows any thinking.
READ_LENGTH = 30_000

_Finder = Callable[[str], Iterator[Mention]]


class _Firmness(enum.IntEnum):
    NAMED = enum.auto()
    #: In bold, in code or in brackets.
    STRESSED = enum.auto()
    #: "I play ...", or the move alone. It replaces another only if it ends the reply or follows a word of turning.
    CHOSEN = enum.auto()
    #: After "Answer:", in a box or in JSON. The last counts.
    FINAL = enum.auto()


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


#: What begins and ends a model's thinking.
_THOUGHTS = {f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning")}
_THOUGHTS |= {"[THINK]": "[/THINK]", "<|channel|>analysis": "<|channel|>final"}
_MOVE_KEYS = ("action", "move", "choice", "answer", "decision", "best", "source", "card")
_KEY = rf"(?:(?:final|best|chosen|selected)[_ ]?)?({'|'.join(_MOVE_KEYS)}|tower|slot)"
_FIELD = _pattern(rf"""["']?\b{_KEY}["']?\s?:\s*["']?([^"',\n]*)""")
#: Applied in this order. Every kind of box becomes a line with "Answer:".
_PLAIN = [
    (_pattern(pattern), replacement)
    for pattern, replacement in [
        (r"[\ufe0e\ufe0f\ufeff\u200b\r]|\\[()\[\]]|\$|^```\w*$", ""),
        (r"[^\S\n]+|\\[ ,;!]|~", " "),
        ("’", "'"),
        (r"n't\b|(?<=can)not\b", " not"),
        (r"^ ?(?:[*•+]|\d{1,2}[.)]) (?=\S)", "- "),
        (r"\\(club|diamond|heart|spade)suit\b", r" of \1s"),
        (r"\\(?:text\w{0,8}|math\w{2,4}) ?\{([^{}]*)\}", r"\1"),
        (r"[-=]{1,2}>|[→⇒⟶➡＞]|\\(?:to|(?:long)?rightarrow|gt|textgreater|mapsto)\b|\\>", ">"),
        (r"\\(?:boxed|fbox) ?\{([^{}]*)\}", r"\nAnswer: \1\n"),
        (r"<(answer|move|action|final_answer)>([^<]*)(?:</\1>)?", r"\nAnswer: \2\n"),
        (r"(\bcard\W{0,3}:[^\n]{1,30})\n[- ]{0,3}(?=\**tower\W{0,3}:)", r"\1 "),
        (r"(?:^|(?<=[.!] ))(?:although|though|while) ([^,.\n]{1,200}),", r"\1 but"),
        (r"</?[a-z]{3,12}>|<\|\w{1,30}\|>", "\n"),
    ]
]
_LABEL = r"(?:move|action|choice|decision|play|pick|response|output|recommendation)"
# The line that the prompt asks for.
_ANSWER_LINE = _pattern(r"[\s*_#>-]{0,40}(?:final )?answer[*_ ]{0,4}:\W*\w")
# A label or a heading whose move stands on the next line.
_DANGLING_LABEL = _pattern(
    rf"\b((?:answer|{_LABEL})(?: is)?)[*_ ]{{0,4}}(?::[*_ ]{{0,4}})?\n(?!{_ANSWER_LINE.pattern})[\s>-]{{0,40}}"
)
# An object of JSON, or those of one list.
_OBJECTS = re.compile(r"\{[^{}]*\}(?:\s*,\s*\{[^{}]*\})*")
_BREAK = _pattern(r"[.!][*_\"')]{0,3}(?:\s|$)|(?<=\?)\s|[\n;…—]|(?:,|\bthen) (?=answer:)")
# Each word of turning begins a new phrase. Only a correction may take back an answer.
_CORRECTION = _pattern(r"wait|actually|sorry|hmm|on second thoughts?|correction|reali[sz]ed?")
_TURN = _pattern(rf"\b({_CORRECTION.pattern}|but|however|so|therefore|thus|hence)\b")
_CLAUSE = r"(?:(?!\band\b)[^,:])*"
# What is only supposed, planned or ruled out, or given as a reason.
_ASIDE = _pattern(
    r"\b(?:if|unless|could|might|maybe|perhaps|later|after(?:wards?| that| this)|followed by|next (?:turn|time|round)|"
    rf"(?:previous|earlier|original|other|alternative|following|(?:second|next)[- ]best) (?:answer|turn|{_LABEL})|"
    r"then(?! (?:the|my) (?:best|final|answer))|alternatively|otherwise|legal moves|options are)\b.*|^\W*next\b.*|"
    r"\b(?:keep|sav|leav)(?:e|ing)? (?:the |my |an? |tower )?\w+(?: for tower \d)?|"
    r"\b(?:instead of|rather than|without|consider\w*)\b(?:(?!\b(?:and|I|my answer)\b)[^,:])*|"
    r"(?:\b(?P<denial>not)\b|\b(?:never|avoid\w*|than|over(?! the next| a)|"
    rf"because|since|except|no (?:reason|need) to|which|thought|opponent|they|tempt\w+)\b){_CLAUSE}"
)
# It follows a move, as in "7h does not fit".
_DISMISSED = _pattern(
    r" ?(?:(?:can?|do|does|is|would|will|wo) not|would (?:waste|lose|end|break)|"
    r"(?:is|would be|seems) (?:bad|worse|weak(?:er)?|poor|wrong|illegal|a (?:mistake|waste)))\b"
)
# As in "When the streak ends, I'll draw", which may be no more than a plan.
_PLANNED = _pattern(r"\W*\w.{0,80}?\b(?:I|we)(?:'ll| will| shall|(?:'m| am) going)\b")
_FINAL = _pattern(
    rf"\b(?:answer|final {_LABEL}|final(?=\W{{0,3}}:))\b[*_\"' ]*(?:is|would be|will be|[:=-])|"
    r"(?:^\W*|\bI (?:will )?)(?:final )?answer\b|\bchange my answer to\b"
)
_MARKED = _pattern(r"\W*(?:final )?answer\W{0,3}:\W*\w")
_LABELLED = _pattern(
    rf"(?:^\W*|\b(?:my|best|the|chosen|next|optimal|correct|selected|recommended) ){_LABEL}\b[*_\"' ]*"
    r"(?:here |now )?(?:is|would be|will be|[:=])"
)
_VERB = r"(?:play(?:ing)?|plac(?:e|ing)|put(?:ting)?|choose|chose|pick|select|take|move|use|go(?:ing)? (?:with|for)|"
_VERB += r"settled? on|opt for|decided? on|prefer|recommend|remove|add)"
_HELPER = r"(?:will|shall|must|should|would|am|going|have|need|want|choose|decided?|opt|like|to|now|just|also|first)"
_FILLER = r"(?:[\W_]|\b(?:the|my|a|an|card|move|to)\b)*"
# It comes before a move, and the next after one.
_CHOOSES = _pattern(
    rf"(?:\b(?:I|we|you|let's|let me|(?:best|better) to)(?:'ll|'m|'d|'ve)?(?: {_HELPER})*(?: {_VERB})?|"
    rf"\bI meant|^\W*(?!\w+ing\b){_VERB}){_FILLER}$"
)
_PRAISED = _pattern(
    r"\W*(?:is|seems|looks|it is) ?(?:$|(?:the |my )?(?:best|better|strongest|optimal|right|correct|move|choice))"
)
# What may stand round a move that is alone, and between moves that are offered together.
_NOTHING = _pattern(r"(?:[\W_]|\b(?:the|card|no|ok|okay|instead|please|now|from|stock|deck|pile|a|hidden)\b)*")
_JOINER = _pattern(r"(?:[\W_]|\b(?:or|the|maybe|play)\b)*")
_MARKS = "*_`"
# So many characters before a move are searched for the words that choose it.
_LEAD = 60


def parse_reply(view: View[Any], reply: str, *, cut_off: bool = False) -> int:
    """The legal action that a model's reply settles on.

    The move may follow reasoning, and stand in Markdown, a box, tags, JSON or words. A marked answer counts before a
    move that is only mentioned, and a later answer before an earlier one. Thinking, as in `<think>` tags, is passed
    over, and of the rest only the last 30,000 characters are read.

    Args:
        view: The view of the seat that is to move.
        reply: The model's text.
        cut_off: The model was stopped before it had finished, so only a marked answer counts.

    Raises:
        ValueError: The reply names no move, leaves several open, or ends on an illegal one. The message is meant for
            the model: it gives the cause and the legal moves.
    """
    mentions = partial(wording_of(view).mentions, view)
    if not isinstance(reply, str):
        raise ValueError(f"a reply is text, not a {type(reply).__name__}")
    try:
        firmness, moves = _firmest_moves(mentions, _plain(reply, cut_off))
        if cut_off and firmness < _Firmness.FINAL:
            raise ValueError("it was cut off before its answer, so answer more briefly")
        return _legal_action(view, moves)
    except ValueError as error:
        raise ValueError(f"That reply cannot be played: {error}.\n\n{request(view)}") from None


def _firmest_moves(mentions: _Finder, text: str) -> tuple[_Firmness, list[Mention]]:
    firmest, moves = _Firmness.NAMED, list[Mention]()
    phrases, has_turned = [*_phrases(text)], False
    for number, (phrase, turn) in enumerate(phrases, 1):
        firmest = min(firmest, _Firmness.CHOSEN) if _CORRECTION.match(turn) else firmest
        has_turned |= bool(turn) or (number == len(phrases) and not _PLANNED.match(phrase))
        # An answer that cannot be read must not let an earlier move pass for it.
        if _MARKED.match(phrase):
            firmest, moves = _Firmness.NAMED, []
        for firmness, named in _weighed(mentions, phrase):
            replaces = firmness == _Firmness.FINAL or (firmness == _Firmness.CHOSEN and has_turned)
            if firmness > firmest or (firmness == firmest and replaces):
                firmest, moves, has_turned = firmness, named, False
            elif firmness == firmest:
                moves += named
    # A card that is mentioned without a tower adds nothing to a whole move.
    return firmest, moves if firmest >= _Firmness.CHOSEN else [move for move in moves if not move.flaw] or moves


def _legal_action(view: View[Any], moves: list[Mention]) -> int:
    if not moves:
        raise ValueError("it names no move")
    distinct = {_meaning(view, name): name for name in dict.fromkeys(move.name for move in moves)}
    if len(distinct) > 1:
        raise ValueError(f"it names {' and '.join([*distinct.values()][-2:])}, and settles on no one move")
    if moves[-1].flaw:
        raise ValueError(moves[-1].flaw)
    action = view.parse_action(moves[-1].name)
    if not view.action_mask[action]:
        try:
            view.sample(0).check(action)
        except ValueError as error:
            raise ValueError(f"{moves[-1].name} is illegal, since {str(error).partition(': ')[2]}") from None
    return action


def _meaning(view: View[Any], name: str) -> int | str:
    try:
        return view.parse_action(name)
    except ValueError:
        return name


def _plain(reply: str, cut_off: bool) -> str:
    last_line = reply.rstrip().rpartition("\n")[2]
    reply = _without_thinking(last_line if _ANSWER_LINE.match(last_line) and not cut_off else reply)
    text = _without_other_fields(html.unescape(re.sub(r"&#(?=\d{8})", "", reply[-READ_LENGTH:])))
    for pattern, replacement in _PLAIN:
        text = pattern.sub(replacement, text)
    return _DANGLING_LABEL.sub(r"\1: ", _OBJECTS.sub(_json_answer, text))


def _without_thinking(reply: str) -> str:
    """What follows the thinking, or what comes before it if nothing does."""
    for start, end in _THOUGHTS.items():
        before, _, after = reply.rpartition(end)
        reply = after if after.strip() else before[: max(before.find(start), 0)]
    if any(start in reply for start in _THOUGHTS):
        raise ValueError("it ends before its thinking does, so think more briefly")
    return reply


def _without_other_fields(text: str) -> str:
    """True JSON loses its reasons and its alternatives, which may hold moves of their own."""
    start, end = text.find("{"), text.rfind("}") + 1
    with contextlib.suppress(ValueError, RecursionError):
        fields = json.loads(text[start:end])
        if kept := {key: value for key, value in fields.items() if re.fullmatch(_KEY, key, re.I)}:
            return text[:start] + json.dumps(kept, ensure_ascii=False) + text[end:]
    return text


def _json_answer(found: re.Match[str]) -> str:
    """The objects of a list are candidates."""
    moves = [*filter(None, map(_json_move, found[0].split("}")))]
    return f"\nAnswer: {' or '.join(moves)}\n" if moves else found[0]


def _json_move(text: str) -> str:
    """Models write Python's quotes, trailing commas and line ends in strings, so a JSON parser alone would not do."""
    fields = {name.lower(): value.strip() for name, value in _FIELD.findall(text)}
    given = {name: value for name, value in fields.items() if value.lower() not in ("", "null", "none")}
    words = [given[name].replace("_", " ") for name in _MOVE_KEYS if name in given]
    words += [f"{name} {given[name]}" for name in ("tower", "slot") if name in given]
    return " ".join(words)


def _phrases(text: str) -> Iterator[tuple[str, str]]:
    """Each without its asides, and any word of turning that began it."""
    for sentence in _BREAK.split(text):
        if sentence.rstrip(f"{_MARKS} ")[-1:] not in ("", "?"):
            parts = ["", *_TURN.split(sentence)]
            for turn, phrase in zip(parts[::2], parts[1::2], strict=True):
                yield _ASIDE.sub(r"\g<denial>", phrase), turn


def _weighed(mentions: _Finder, phrase: str) -> Iterator[tuple[_Firmness, list[Mention]]]:
    """The phrase's moves with their firmness. A choice between several, as in "7h or 8d", stays together."""
    bare = " ".join(re.sub(f"[{_MARKS}]", " ", phrase).split())
    for label, firmness in (_FINAL, _Firmness.FINAL), (_LABELLED, _Firmness.CHOSEN):
        if (labels := [*label.finditer(bare)]) and (named := _upheld(mentions, rest := bare[labels[-1].end() :])):
            yield firmness, _first_choice(rest, named)
            return
    if not (named := _upheld(mentions, bare)):
        return
    # The items of a list are candidates, unless the writer speaks of itself.
    is_candidate = phrase.lstrip().startswith("- ") and not re.search(r"\bI\b", bare)
    for number, move in enumerate([] if is_candidate else named):
        is_alone = not number and _NOTHING.fullmatch(bare, 0, move.start) and _NOTHING.fullmatch(bare, move.end)
        if is_alone or _CHOOSES.search(bare, max(move.start - _LEAD, 0), move.start) or _PRAISED.match(bare, move.end):
            yield _Firmness.CHOSEN, _first_choice(bare, named[number:])
            return
    stressed = [
        move for span in re.findall(r"[*`\[][^*`\[\]]+[*`\]]", phrase) for move in _upheld(mentions, span[1:-1])
    ]
    whole = [move for move in stressed if not move.flaw]
    yield (_Firmness.STRESSED, whole) if whole else (_Firmness.NAMED, named)


def _upheld(mentions: _Finder, phrase: str) -> list[Mention]:
    return [move for move in mentions(phrase) if not _DISMISSED.match(phrase, move.end)]


def _first_choice(phrase: str, named: list[Mention]) -> list[Mention]:
    """The first move, and any that are offered in one breath with it."""
    count = 1
    while count < len(named) and _JOINER.fullmatch(phrase, named[count - 1].end, named[count].start):
        count += 1
    return named[:count]
