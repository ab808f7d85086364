"""No answer holds a card that its reader may not see."""

import json
import re
from contextlib import ExitStack

import pytest

from peaktower.app.scenes import scene
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.evaluators import CARD_NAMES


def true_game(visitor):
    """The server's own game, to hold its answers against."""
    table = visitor.server.services.log.table(visitor.look()["id"])
    return table._series._game if table.kind == "tower-poker" else table._timed.game


def cards_told(answer):
    """The cards that an answer names. It must have no deck, seed or password hash, and no list that could be a deck."""
    text = json.dumps(answer)
    assert not re.search(
        r'deck":|deals|seed|argon2|password|(\d+, ){6}', re.sub(r'"(link|room|daily|watching)": "[^"]*"', "", text)
    )
    # What a joker became, and what a reason hopes for, follow from the open cards and may happen to be hidden ones.
    text = re.sub(r'"(became|reason)": "[^"]*"', "", text)
    return {CARD_NAMES.index(name) for name in re.findall(r'(?<=[" ])[2-9TJQKA][cdhs](?=[" >])', text)}


def hidden_from(game, viewer):
    return set(game.view(viewer).unseen)


@pytest.mark.parametrize("kind", ["tripeaks", "daily"])
def test_tripeaks_answers_hold_no_hidden_card(server, ann, kind):
    game = true_game(ann.sit(kind))
    readers = [ann, ann.invite(server.guest())] if kind == "tripeaks" else [ann]

    def check():
        answers = [
            *(reader.look() for reader in readers),
            ann.send(f"rooms/{ann.room}/hint", {}).json(),
            ann.get("daily"),
        ]
        assert game.open_card in cards_told(answers)
        assert not cards_told([answers, ann.told]) & hidden_from(game, 0)
        ann.told.clear()

    ann.play_out(each_turn=check)
    ann.act("review")
    check()


def test_a_bots_hand_stays_hidden_even_after_the_game(ann):
    ann.sit("tower-poker", mode="random", games=3).do("resign-game")
    ann.do("ready")
    game = true_game(ann)
    ann.after_bots()
    ann.told.clear()
    ann.act("hint")
    for _ in range(8):
        assert set(game.hands[1]) <= cards_told(ann.look())
        assert not cards_told(ann.told) & hidden_from(game, 1)
        ann.do("move", ann.look()["scene"]["legal"][-1])
        ann.after_bots()
    ann.do("resign-series")
    ann.act("review")
    assert not cards_told(ann.told) & hidden_from(game, 1)


def test_no_answer_push_or_replay_between_people_holds_a_hidden_card(server, ann, bob):
    ann.start_series(bob, mode="split", games=3)
    viewers = {ann: 0, bob: 1, ann.invite(server.guest()): "spectator"}
    game = true_game(ann)
    with ExitStack() as stack:
        pages = [stack.enter_context(visitor.page(ann.room)) for visitor in viewers]
        for move in range(21):
            mover = (ann, bob)[game.to_move]
            mover.do("move", mover.look()["scene"]["legal"][0]) if move < 20 else bob.do("resign-series")
            for page, (visitor, viewer) in zip(pages, viewers.items(), strict=True):
                page.until("table", lambda table, number=move + 1: table["number"] == number)
                assert not cards_told(visitor.told) & hidden_from(game, viewer)
    assert all(hidden_from(game, "spectator") & set(hand) for hand in game.hands)
    for visitor, viewer in {**viewers, server.guest(): "spectator"}.items():
        paths = ["series/1/games/1", "series", "ladders", "ledger", f"people/{ann.me()['id']}"]
        told = cards_told([*map(visitor.get, paths), visitor.send("series/1/games/1/review", {}).json()])
        assert not told & hidden_from(game, viewer)
        assert viewer == "spectator" or set(game.hands[viewer]) <= told


@pytest.mark.parametrize(("kind", "form"), [("tower-poker", "{}>1"), ("daily", "{}")])
def test_a_refusal_does_not_tell_a_hidden_card_from_another(ann, kind, form):
    ann.sit(kind).do("move", "draw")
    assert len({ann.cannot("move", form.format(CARD_NAMES[card])) for card in hidden_from(true_game(ann), 0)}) == 1


@pytest.mark.parametrize("game", [TriPeaks(seed=3), TowerPoker("split", seed=3)], ids=lambda game: game.name)
def test_a_scene_stays_the_same_when_the_hidden_cards_are_reshuffled(game):
    while not game.over:
        for viewer in ("spectator", *range(game.engine.rules.SEATS)):
            view = game.view(viewer)
            assert scene(view.sample(len(game.history)).view(viewer)) == scene(view)
        legal = game.legal_actions()
        game.play(legal[len(game.history) // 4 % len(legal)])


def test_nothing_replays_or_shows_the_days_deal_before_midnight(server, ann):
    table = ann.sit("daily").look()
    for _ in ("during the game", "after it"):
        ann.refused("deal", table=table["id"], same_deal=True)
        ann.refused("link", on=True)
        ann.refused("bot-table", bot="greedy")
        ann.play_out()
    ann.cannot("undo")
    for day in (17, 18):
        ann.refused("/tables", kind="tripeaks", day=f"2030-05-{day}")
    assert not cards_told([ann.me(), ann.get("daily"), ann.get("series")])
    server.wait(12 * 60 * 60)
    assert ann.sit("tripeaks", day="2030-05-17").look()["scene"] == table["scene"]
    assert ann.sit("daily").look()["scene"] != table["scene"]
