"""No answer holds a card that its reader may not see."""

import json
import re

import pytest

from peaktower.app.scenes import scene
from peaktower.app.table.lobby import Lobby
from peaktower.envs import TowerPoker, TriPeaks
from peaktower.evaluators import CARD_NAMES


@pytest.fixture
def tables(monkeypatch):
    """The server's own tables, for the truth to hold its answers against."""
    opened, open_table = [], Lobby.open
    monkeypatch.setattr(Lobby, "open", lambda *arguments: opened.append(open_table(*arguments)) or opened[-1])
    return opened


def cards_told(answer):
    """The cards that an answer names. It must have no deck or seed, and no list that could be either."""
    text = json.dumps(answer)
    assert not re.search(r'deck":|seed|(\d+, ){6}', re.sub(r'"(id|link|token)": "[^"]*"', "", text))
    # What a joker became, and what a reason hopes for, follow from the open cards and may happen to be hidden ones.
    text = re.sub(r'"(became|reason)": "[^"]*"', "", text)
    return {CARD_NAMES.index(name) for name in re.findall(r'(?<=[" ])[2-9TJQKA][cdhs](?=[" >])', text)}


def hidden_from(game, viewer):
    return set(game.view(viewer).unseen)


@pytest.mark.parametrize("kind", ["tripeaks", "daily"])
def test_tripeaks_answers_hold_no_hidden_card(sit, client, tables, kind):
    ann = sit(kind)
    game = tables[0]._timed.game
    readers = [ann, ann.invite()] if kind == "tripeaks" else [ann]

    def check():
        answers = [*(reader.look() for reader in readers), ann.send("/hint").json(), client.get("/api/daily").json()]
        assert game.open_card in cards_told(answers)
        assert not cards_told([answers, ann.told]) & hidden_from(game, 0)

    ann.play_out(check)
    ann.send("/review").raise_for_status()
    check()


def test_tower_poker_answers_hold_no_hidden_card_even_after_the_game(sit, client, tables):
    ann = sit("tower-poker", mode="random", games=3)
    guest = ann.invite()
    ann.do("resign-game")
    ann.do("ready")
    game = tables[0]._series._game
    ann.told.clear()

    def check():
        assert set(game.hands[1]) <= cards_told(ann.look())
        assert not cards_told(ann.told) & hidden_from(game, 1)
        assert not cards_told(guest.look()) & hidden_from(game, "spectator")

    ann.after_bots()
    ann.send("/hint").raise_for_status()
    for _ in range(8):
        check()
        ann.do("move", ann.look()["scene"]["legal"][-1])
        ann.after_bots()
    ann.do("resign-series")
    ann.send("/review").raise_for_status()
    check()
    replay = client.get("/api/series/1/games/2").raise_for_status().json()
    assert hidden_from(game, "spectator") & set(game.hands[0])
    assert not cards_told(replay) & hidden_from(game, "spectator")


def test_a_refusal_does_not_tell_a_hidden_card_from_another(sit, tables):
    ann = sit("tower-poker")
    ann.do("move", "draw")
    unseen = [CARD_NAMES[card] for card in hidden_from(tables[0]._series._game, 0)]
    assert len({ann.refused("move", f"{name}>1").split(": ")[1].replace(name, "") for name in unseen}) == 1
    ann = sit("daily")
    unseen = [CARD_NAMES[card] for card in hidden_from(tables[1]._timed.game, 0)]
    assert len({ann.refused("move", name).replace(name, "") for name in unseen}) == 1


@pytest.mark.parametrize("game", [TriPeaks(seed=3), TowerPoker("split", seed=3)], ids=lambda game: game.name)
def test_a_scene_stays_the_same_when_the_hidden_cards_are_reshuffled(game):
    while not game.over:
        for viewer in ("spectator", *range(game.engine.rules.SEATS)):
            view = game.view(viewer)
            assert scene(view.sample(len(game.history)).view(viewer)) == scene(view)
        legal = game.legal_actions()
        game.play(legal[len(game.history) // 4 % len(legal)])


def test_nothing_replays_or_shows_the_days_deal_before_midnight(sit, client, wall):
    ann = sit("daily")
    deal = ann.look()["scene"]
    for _ in ("during the game", "after it"):
        for command in ("restart", "new-game", "rotate-link"):
            ann.refused(command)
        assert ann.send("/bot-table", bot="greedy").status_code == 400
        ann.play_out()
    ann.refused("undo")
    for body in ({"kind": "daily"}, *({"kind": "tripeaks", "day": f"2030-05-{day}"} for day in (17, 18))):
        assert client.post("/api/tables", json={"player": " ÁNN.", **body}).status_code == 400
    assert not cards_told([client.get(f"/api/{path}").json() for path in ("daily", "menu", "series")])
    wall.seconds += 12 * 60 * 60
    assert sit("tripeaks", day="2030-05-17").look()["scene"] == deal
    assert sit("daily").look()["scene"] != deal
