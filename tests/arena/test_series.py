import pytest

from peaktower.arena.clocks import PRESETS, Clock, TimeControl
from peaktower.arena.series import Player, Series
from peaktower.envs import TowerPoker

PEOPLE = Player("Ann"), Player("Bob")
BOTS = Player("greedy", bot=True), Player("random", bot=True)


class Time:
    seconds = 1000.0

    def __call__(self):
        return self.seconds


def begin(series):
    series.ready(0)
    series.ready(1)
    return series


def move(series):
    series.play(series.to_move, series.view(series.to_move).legal_actions()[0])


def test_presets_and_custom_clocks():
    seconds = {name: (control.bank, control.increment) for name, control in PRESETS.items()}
    assert seconds == {"bullet": (60, 1), "blitz": (180, 2), "rapid": (600, 5)}
    texts = [" Blitz", "90 + 1.5", "30", "60+1"]
    assert [str(TimeControl.parse(text)) for text in texts] == ["blitz", "90+1.5", "30+0", "bullet"]


@pytest.mark.parametrize("text", ["", "fast", "0+1", "-5", "60+-1", "nan", "inf+1", "1+2+3"])
def test_a_bad_clock(text):
    with pytest.raises(ValueError, match="clock"):
        TimeControl.parse(text)


def test_the_increment_does_not_refill_an_empty_bank():
    now = Time()
    clock = Clock(TimeControl(5, 3), now)
    clock.start(0)
    now.seconds += 6
    clock.end_turn()
    assert (clock.flagged, clock.left(0), clock.left(1)) == (0, 0, 5)


def test_a_bank_runs_only_on_its_turn_and_grows_only_after_a_placement():
    now = Time()
    series = Series(PEOPLE, control=PRESETS["blitz"], seed=0, now=now)
    series.ready(0)
    now.seconds += 500
    assert (series.phase, series.is_ready) == ("waiting", (True, False))
    series.ready(1)
    now.seconds += 10
    move(series)
    assert (series.time_left(0), series.time_left(1)) == (170, 180)
    now.seconds += 5
    move(series)
    now.seconds += 30
    assert (series.time_left(0), series.time_left(1)) == (167, 150)
    assert (series.view(1).time_left, series.view(1).increment, series.view("spectator").hand) == (150, 2, [])
    series.resign_game(0)
    assert series.records[0].times == (10, 15)


def test_running_out_of_time_loses_the_game_and_the_next_has_full_banks():
    now = Time()
    series = begin(Series(PEOPLE, control=PRESETS["bullet"], seed=0, now=now))
    now.seconds += 59.5
    move(series)
    now.seconds += 0.5
    with pytest.raises(ValueError, match="no game is on"):
        series.play(0, series.view(0).legal_actions()[0])
    assert (series.points, series.records[0].summary()) == ((0, 1), "Bob beat Ann: Ann ran out of time")
    assert [begin(series).time_left(0), series.time_left(1)] == [60, 60]


def test_seats_alternate_on_fresh_deals_and_points_follow_the_players():
    series, points = Series(PEOPLE, 9, "split", seed=1), [0, 0]
    for number in range(4):
        assert begin(series).to_move == number % 2
        while series.phase == "playing":
            move(series)
        record = series.records[-1]
        assert record.players == (("Bob", "Ann") if number % 2 else ("Ann", "Bob"))
        points[record.players[record.result.winner] == "Bob"] += 1
    assert list(series.points) == points
    assert len({record.deck for record in series.records}) == 4


def test_a_drawn_game_is_half_a_point_each(monkeypatch):
    # Each seat is dealt the other's ranks, and places them in the same order.
    deck = [rank + 13 * suit for rank in range(13) for suit in range(4)]
    game = TowerPoker(deck=[*deck[:2], deck[-1], *deck[2:-1]], hand_size=1)
    monkeypatch.setattr(Series, "_deal", lambda series: game)
    series = begin(Series(PEOPLE, 1))
    for turn, card in enumerate(deck[:50]):
        move(series)
        series.play(turn % 2, 2 + 5 * card + turn // 10)
    assert (series.points, series.over, series.winner) == ((0.5, 0.5), True, None)


@pytest.mark.parametrize(
    ("games", "losers", "winner"),
    [(3, [0, 0], 1), (3, [0, 1, 1], 0), (4, [1, 1, 1], 0), (4, [1, 1, 0, 0], None), (1, [1], 0)],
)
def test_a_series_ends_when_a_lead_cannot_be_tied_or_the_games_are_played(games, losers, winner):
    series = Series(PEOPLE, games)
    for loser in losers:
        assert not series.over and series.winner is None
        begin(series).resign_game(loser)
    assert series.over and series.winner == winner
    with pytest.raises(ValueError, match="the series is over"):
        series.ready(0)


@pytest.mark.parametrize("during_a_game", [False, True])
def test_resigning_the_series_loses_it_whatever_the_points(during_a_game):
    series = Series(PEOPLE, 9)
    for _ in range(2):
        begin(series).forfeit(1, "an error")
    if during_a_game:
        begin(series)
    series.resign_series(0)
    assert (series.over, series.winner, series.points) == (True, 1, (2, during_a_game))


def test_acts_out_of_place_change_nothing():
    series = Series(PEOPLE, seed=0)
    for act in (lambda: series.resign_game(0), lambda: series.view(0), lambda: series.ready(-1)):
        with pytest.raises(ValueError):
            act()
    view = begin(series).view(0)
    for act in (lambda: series.play(1, 0), lambda: series.play(0, 2), lambda: series.ready(0)):
        with pytest.raises(ValueError):
            act()
    assert (series.view(0), series.records) == (view, ())


@pytest.mark.parametrize(
    ("change", "pool"),
    [
        ({}, "bots"),
        ({"mode": "wild"}, None),
        ({"hand_size": 3}, None),
        ({"control": None}, None),
        ({"control": TimeControl(90, 1)}, None),
        ({"players": (PEOPLE[0], BOTS[0])}, None),
        ({"players": (BOTS[0], BOTS[0])}, None),
    ],
)
def test_which_series_are_rated(change, pool):
    assert Series(**{"players": BOTS, "control": PRESETS["rapid"]} | change).pool == pool
