"""Why a TriPeaks move is worth a look, in a few words that follow from the view."""

from peaktower.agents.phrases import counted, joined
from peaktower.envs.tripeaks import rules
from peaktower.envs.tripeaks.game import TriPeaksView
from peaktower.envs.tripeaks.observation import chain_length
from peaktower.evaluators.cards import RANKS


def reason(view: TriPeaksView, action: int) -> str:
    return _draw_reason(view) if action == rules.DRAW else _play_reason(view, action)


def _play_reason(view: TriPeaksView, slot: int) -> str:
    if len(view.board) == 1:
        return "clears the board"
    points = rules.play_points(slot, view.streak)
    board, face_up = int(view.state["board"]), int(view.state["face_up"])
    chain, turned = chain_length(view.state, board, face_up, slot), rules.turned_up_by(board, slot).bit_count()
    facts = [f"takes a peak for {points} points"] if slot < rules.PEAKS else []
    if chain > 1:
        facts.append(f"extends the streak by a chain of {chain}" if view.streak else f"starts a chain of {chain}")
    elif not facts:
        facts.append(f"scores {points}")
    if turned:
        facts.append(f"turns up {counted(turned, 'card')}")
    elif chain == 1:
        facts.append("leaves nothing that fits")
    return joined(facts)


def _draw_reason(view: TriPeaksView) -> str:
    fitting = len(view.legal_actions()) - 1
    facts = [f"passes over {counted(fitting, 'card')} that would fit" if fitting else "nothing fits"]
    if fitting and view.streak:
        facts.append(f"ends a streak of {view.streak}")
    known = view.stock[0]
    candidates = view.unseen if known is None else [known]
    face_up = int(view.state["face_up"])
    useful = sum((rules.slots_that_fit(view.state, card % RANKS) & face_up) != 0 for card in candidates)
    return f"{joined(facts)}; the next card opens a play {useful / len(candidates):.0%} of the time"
