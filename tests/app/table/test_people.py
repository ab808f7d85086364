"""Challenges and series between two people, with their ratings, coins and milestones."""

import pytest

from peaktower.app.table.tables import openings
from peaktower.arena.history import list_series
from peaktower.arena.ratings import Rating
from peaktower.envs import TowerPoker
from peaktower.envs.tower_poker.rules import MODES
from peaktower.evaluators.cards import parse_cards

DAY = 24 * 60 * 60


def milestones(visitor):
    return [each["title"] for each in visitor.get(f"people/{visitor.me()['id']}")["milestones"] if each["at"]]


def ledger(visitor):
    """Without the test's gift, and oldest first."""
    return [(line["reason"], line["amount"], line["balance"]) for line in visitor.get("ledger")[-2::-1]]


def rematch(first, second, **terms):
    first.act("rematch", **terms)
    first.confirm()
    second.confirm()


def resign_after(moves, loser, winner, name="resign-game"):
    """Five turns for each player are 20 moves."""
    for _ in range(moves):
        mover = loser if (legal := loser.look()["scene"]["legal"]) else winner
        mover.act("commands", **mover.command("move", (legal or winner.look()["scene"]["legal"])[0]))
    if (table := loser.do(name))["series"]["phase"] == "waiting":
        loser.do("ready")
        winner.do("ready")
    return table


def test_the_lobby_shows_who_is_here(server, ann, bob):
    def names(lobby):
        return [(person["name"], person["playing"]) for person in lobby["people"]]

    with ann.page("lobby") as page:
        with bob.page(bob.sit("tripeaks").room):
            page.until("lobby", lambda lobby: names(lobby) == [("Ann", False), ("Bob", True)])
        assert page.until("lobby", lambda lobby: names(lobby) == [("Ann", False)])["count"] == 1


def test_a_challenge_by_name_is_declined_withdrawn_or_left_to_expire(server, ann, bob):
    for state, end in {
        "declined": lambda: bob.post(f"challenges/{ann.room}/call-off"),
        "withdrawn": lambda: ann.post(f"challenges/{ann.room}/call-off"),
        "expired": lambda: server.wait(DAY),
    }.items():
        with bob.page() as page:
            ann.room = ann.post("challenges", name="bob", clock="rapid", games=3, stake=5)["room"]
            [seen] = page.until("me", lambda me: me["challenges"])["challenges"]
            assert (seen["terms"], seen["unrated"]) == (
                {"mode": "classic", "clock": "rapid", "games": 3, "stake": 5},
                [],
            )
            assert "still waiting" in ann.refused("/challenges", name="Bob")
            end()
            page.until("me", lambda me: not me["challenges"])
        assert ann.look("room")["challenge"]["state"] == state
        assert [each["state"] for each in ann.me()["news"]] == [state] * (state != "withdrawn")
        ann.post(f"challenges/{ann.room}/dismiss")
        assert ann.me()["news"] == bob.me()["news"] == []
        assert "no longer open" in bob.refused(f"/challenges/{ann.room}/accept")


def test_whom_a_challenge_can_reach(server, ann, bob):
    guest = server.guest("Cy")
    assert "send a link" in ann.refused("/challenges", name="Cy")
    assert "yourself" in ann.refused("/challenges", name="Ann")
    with guest.page():
        room = ann.post("challenges", name="Cy")["room"]
    assert "no longer open" in bob.refused(f"/challenges/{room}/accept")
    assert guest.post(f"challenges/{room}/accept") == {"room": room}
    ann.challenge(bob)
    link = ann.look("room")["challenge"]["link"]
    assert "no longer open" in guest.refused(f"/invitations/{link}")
    assert bob.post(f"invitations/{link}") == ann.post(f"invitations/{link}") == {"room": ann.room}


def test_both_confirm_the_same_terms_and_only_then_are_the_stakes_set_aside(ann, bob):
    assert "needs a clock" in ann.refused("/challenges", stake=1)
    assert "at most what both" in ann.refused("/challenges", stake=51, clock="blitz")
    ann.challenge(bob, clock="blitz", stake=40)
    assert "at most what both" in bob.refused("confirm", version=1)
    bob.act("terms", clock="blitz", stake=10)
    ann.confirm()
    ann.confirm()
    bob.act("terms", clock="blitz", stake=30)
    assert "terms have changed" in ann.refused("confirm", version=2)
    bob.confirm()
    assert (ann.look(), ann.coins(), bob.coins()) == (None, (50, 0), (30, 0))
    ann.confirm()
    assert (ann.look()["series"]["stake"], ann.coins(), bob.coins()) == (30, (20, 30), (0, 30))
    assert ann.send(f"rooms/{ann.room}/confirm", {"version": 3}).status_code == 409  # a repeat, which needs no notice


def test_coins_in_one_series_cannot_be_staked_in_another(ann, bob):
    ann.challenge(bob, clock="blitz", stake=30)
    ann.confirm()
    waiting = ann.room
    ann.start_series(bob, clock="blitz", stake=30)
    assert "at most what both" in bob.refused(f"/rooms/{waiting}/confirm", version=1)


def test_a_confirmation_ends_when_its_player_leaves_or_the_series_becomes_rated(server, ann):
    guest = server.guest("Cy")
    ann.challenge(guest, clock="blitz")
    with guest.page(guest.room) as page:
        with ann.page(ann.room):
            ann.confirm()
            page.until("room", lambda room: room["challenge"]["confirmed_by"])
        page.until("room", lambda room: not room["challenge"]["confirmed_by"])
    ann.confirm()
    assert ann.look("room")["challenge"]["unrated"] == ["Cy has no account"]
    guest.post("account", name="Cy", password="correct horse")
    guest.confirm()
    assert (ann.look(), ann.look("room")["challenge"]["unrated"]) == (None, [])


@pytest.mark.parametrize("guest_challenges", [False, True])
def test_a_guest_who_signs_in_takes_their_open_challenge_along(server, ann, bob, guest_challenges):
    guest = server.guest("Cy")
    guest.challenge(ann, clock="blitz") if guest_challenges else ann.challenge(guest, clock="blitz")
    ann.confirm()
    guest.post("account/sign-in", name="Bob", password="correct horse")
    guest.confirm()
    assert ann.look() is None and ("link" in guest.look("room")) == guest_challenges
    ann.confirm()
    assert (sorted(guest.look()["names"]), guest.look()["series"]["unrated"]) == (["Ann", "Bob"], [])


def test_a_guests_rematch_and_a_challenge_to_their_own_account_are_called_off_when_they_sign_in(server, ann, bob):
    guest = server.guest("Cy")
    guest.challenge(bob)
    ann.start_series(guest)
    ann.do("resign-series")
    ann.act("rematch")
    guest.post("account/sign-in", name="Bob", password="correct horse")
    assert [[each["state"] for each in person.me()["news"]] for person in (ann, bob)] == [["declined"], ["withdrawn"]]
    assert ann.me()["challenges"] == bob.me()["challenges"] == []


def test_a_player_who_is_elsewhere_is_told_what_a_series_awaits_of_them_and_for_how_long(server, ann, bob):
    def awaited(page, command, seconds):
        awaits = command and {"command": command, "clock": {"seconds": seconds, "rate": -1}}
        return page.until("me", lambda me: me["games"][0]["awaits"] == awaits)["games"][0]["score"]

    ann.start_series(bob, clock="bullet", games=3)
    with bob.page("lobby") as page:
        assert awaited(page, None, None) == "0–0 in games, 0–0 in towers"
        ann.do("resign-game")
        ann.do("ready")
        assert awaited(page, "ready", 300) == "1–0 in games"
        bob.do("ready")
        assert awaited(page, "move", 60) == "1–0 in games, 0–0 in towers"
    assert ann.me()["games"][0]["awaits"] is None


def test_a_muted_challenger_too_is_asked_again_when_the_series_becomes_rated(server, ann):
    guest = server.guest("Cy")
    ann.challenge(guest, clock="blitz")
    guest.post("mutes", person=ann.me()["id"])
    ann.confirm()
    guest.post("account", name="Cy", password="correct horse")
    guest.confirm()
    assert ann.look() is None


def test_a_staked_and_rated_series_pays_and_rates_once(server, ann, bob, monkeypatch):
    monkeypatch.setattr(openings, "shuffled_deck", lambda: TowerPoker(seed=0).deck)
    ann.start_series(bob, clock="blitz", games=3, stake=20)
    assert "no hints" in ann.refused("hint") and "not your turn" in bob.cannot("move", "draw")
    winner, loser = (ann, bob) if ann.play_out(bob)["series"]["points"] == [1, 0] else (bob, ann)
    assert "waits for the series' end" in winner.refused("review")
    ready = [each.command("ready") for each in (ann, bob)]
    ann.act("commands", **ready[0])
    bob.act("commands", **ready[1])
    end = resign_after(20, loser, winner)
    assert end["result"] == {"headline": "You lose the series", "detail": "0–2 in games"}
    assert winner.look()["result"]["detail"] == ann.invite(server.guest()).look()["result"]["detail"] == "2–0 in games"
    server.restart()
    server.wait(2 * DAY)
    start = 50 if winner is ann else 30
    steps = [("stake", -20), ("winnings", 40), ("series", 10), ("win", 10), ("milestone", 25), ("milestone", 25)]
    assert ledger(winner) == [(*step, start := start + step[1]) for step in steps]
    assert [line[:2] for line in ledger(loser)] == [("stake", -20), ("series", 10)]
    rewards = winner.look()["rewards"]
    assert [(line["reason"], line["amount"]) for line in rewards] == steps
    assert [line["milestone"] for line in rewards[-2:]] == milestones(winner)
    assert milestones(winner) == ["A first game won", "A series of three or more won without a loss"]
    ladders = ann.get("ladders")["ladders"]
    assert [(entry["id"], entry["rating"]) for entry in ladders["blitz"]] == [
        (winner.me()["id"], "1662?"),
        (loser.me()["id"], "1338?"),
    ]
    assert ladders["bullet"] == ladders["rapid"] == []
    profile = loser.get(f"people/{winner.me()['id']}")
    assert (profile["ratings"]["blitz"], profile["against_people"]) == ("1662?", {"won": 1, "drawn": 0, "lost": 0})
    assert (
        "coins" not in profile
        and winner.post("series/1/games/1/review")["summary"]
        and "review" in winner.look()["can"]
    )


def test_a_drawn_series_returns_the_stakes(ann, bob, level_deal):
    ann.start_series(bob, clock="rapid", stake=30)
    end = ann.play_out(bob, choose=level_deal)
    assert (end["series"]["verdict"], end["result"]["detail"]) == ("Drawn", "2½ towers to 2½")
    assert ledger(bob) == [("stake", -30, 0), ("refund", 30, 30), ("series", 10, 40)]
    assert (milestones(ann), ann.coins(), end["series"]["rating_changes"]) == ([], (60, 0), [0, 0])


@pytest.mark.parametrize(
    ("terms", "reasons"),
    [
        *(({"mode": mode, "clock": "blitz"}, ["it is played with jokers"]) for mode in MODES[1:]),
        ({}, ["it has no clock"]),
    ],
)
def test_an_unrated_series_says_why_beforehand(ann, bob, terms, reasons):
    ann.start_series(bob, **terms)
    assert bob.look("room")["challenge"]["unrated"] == ann.do("resign-series")["series"]["unrated"] == reasons
    assert ann.get("ladders")["ladders"]["blitz"] == []
    assert ledger(bob) == bob.look()["rewards"] == []  # no game was played


def test_resigning_while_ahead_reads_as_a_loss(ann, bob):
    ann.start_series(bob, games=5)
    bob.do("resign-game")
    assert ann.do("resign-series")["result"] == {"headline": "You lose the series", "detail": "You resigned"}
    assert [(each["points"], each["verdict"]) for each in ann.get("series")] == [([1, 0], "Bob won: Ann resigned")]


def test_leaving_a_ready_opponent_waiting_for_five_minutes_loses_the_series(server, ann, bob):
    ann.start_series(bob, clock="blitz", games=5, stake=10)
    bob.do("resign-game")
    server.wait(3600)
    bob.do("ready")
    server.wait(299)
    server.restart(down=DAY)
    assert ann.look()["series"]["absent_in"] == 1
    server.wait(1)
    assert [(each.ending, each.winner, each.rated) for each in list_series(server.database)] == [("absent", 1, True)]
    assert (bob.coins(), bob.look()["result"]["detail"]) == ((40, 0), "Ann did not come back")


@pytest.mark.parametrize("games_resigned", [0, 1])
def test_a_series_in_which_nothing_happens_for_a_day_is_scored_as_it_stands(server, ann, bob, games_resigned):
    ann.start_series(bob, games=3)
    for _ in range(games_resigned):
        ann.do("resign-game")
        ann.do("ready")
        bob.do("ready")
    server.wait(DAY - 1)
    assert list_series(server.database) == []
    server.wait(1)
    verdict = ["Drawn", "Bob won"][games_resigned] + ": scored as it stood"
    assert [(each["played"], each["verdict"]) for each in ann.get("series")] == [(games_resigned, verdict)]
    assert (ann.look()["can"], ann.me()["games"]) == ([], [])


def test_spectators_stay_for_the_rematch_in_which_the_other_begins(server, ann, bob):
    ann.start_series(bob)
    spectator = ann.invite(server.guest())
    assert "not over" in bob.refused("rematch")
    with spectator.page(spectator.room) as page:
        first = ann.do("resign-series")
        assert "spectator" in spectator.refused("rematch")
        rematch(bob, ann, mode="split")
        second = page.until("table", lambda table: table["id"] > first["id"])
    assert (second["names"], second["series"]["mode"], second["can"]) == (["Bob", "Ann"], "split", [])


def test_earnings_stop_at_100_a_day_and_stakes_and_milestones_do_not_count(server, ann, bob, level_deal):
    person = ann.me()["id"]
    server.sql("INSERT INTO coins VALUES (NULL, ?, 95, 'win', 'earlier', ?)", person, server.services.now() - 3600)
    ann.start_series(bob, clock="blitz", stake=10)
    ann.play_out(bob, choose=level_deal)
    ann.sit("daily").play_out()
    server.wait(DAY / 2)
    ann.sit("daily").play_out()
    assert [line[:2] for line in ledger(ann)[-3:]] == [("series", 5), ("daily", 0), ("daily", 10)]


def test_milestones_need_five_turns_each_and_a_series_that_such_games_decided(server, ann, bob):
    for visitor in (ann, bob):
        server.sql("INSERT INTO ratings VALUES ('people', 'blitz', ?, 1500, 111, 0.06)", f"#{visitor.me()['id']}")
    assert not Rating(1500, 111).after([(Rating(1500, 111), 1)]).provisional
    ann.start_series(bob, games=3, clock="blitz")
    resign_after(19, bob, ann, "resign-series")
    assert milestones(ann) == milestones(bob) == []
    rematch(ann, bob, games=3, clock="blitz")
    resign_after(20, bob, ann)
    resign_after(0, bob, ann)
    assert (milestones(ann), milestones(bob)) == (["A first game won"], [])
    rematch(ann, bob, clock="blitz")
    resign_after(20, ann, bob, "resign-series")
    assert milestones(ann) == milestones(bob) == ["A first game won", "A rating without its ?"]
    assert [line["milestone"] for line in ann.look()["rewards"]] == ["A rating without its ?"]


def test_the_tenth_win_is_a_milestone(server, ann, bob):
    ann.start_series(bob)
    resign_after(20, bob, ann, "resign-series")
    for copy in range(1, 8):  # seven more wins like it
        server.sql("INSERT INTO series_games SELECT series, ?, record FROM series_games WHERE number = 1", 2 * copy + 1)
    for wins in (9, 10):
        rematch(ann, bob)
        resign_after(20, bob, ann, "resign-series")
        assert ("10 games won" in milestones(ann)) == (wins == 10)
    assert ann.coins() == (50 + 2 * 25, 0)
    assert [series["id"] for series in ann.get(f"series?person={ann.me()['id']}&before=3")] == [2, 1]
    newest, *older = ann.get("ledger")
    assert ann.get(f"ledger?before={newest['id']}") == older


@pytest.mark.parametrize(
    ("hand", "title"), [("9h 8h 7h 6h 5h", "a straight flush"), ("7s 7h 7d 7c 2d", "five of a kind")]
)
def test_a_tower_won_with_a_great_hand_is_a_milestone_even_in_a_lost_game(ann, bob, monkeypatch, hand, title):
    dealt = parse_cards(f"{hand} 2c 3s 4d 9s Jc")
    monkeypatch.setattr(openings, "shuffled_deck", lambda: [*dealt, *(card for card in range(52) if card not in dealt)])
    ann.start_series(bob, mode="wild")
    for own, other in zip(hand.replace("2d", "X").split(), ["2c", "3s", "4d", "9s", "Jc"], strict=True):
        for visitor, card in ((ann, own), (bob, other)):
            visitor.do("move", "draw")
            visitor.do("move", f"{card}>1")
    ann.do("resign-series")
    assert (milestones(ann), milestones(bob)) == ([f"A tower won with {title}"], ["A first game won"])
