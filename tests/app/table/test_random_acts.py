"""Seeded runs of random acts, repeats, failed transactions and restarts, held against the database's invariants."""

import json
import random
import sqlite3
from collections import Counter, defaultdict
from contextlib import contextmanager

import pytest

from peaktower.app.table import rate_limits
from peaktower.app.table.tables import openings
from peaktower.arena.ratings import Rating

STEPS, DAY = 400, 24 * 60 * 60


class Run:
    def __init__(self, server, rng):
        self.server, self.rng, self.sent, self.is_doomed = server, rng, [], False
        self.people = [server.account("Ann", 40), server.account("Bob", 25), server.account("Cy", 10), server.guest()]
        self.ids = {visitor.me()["id"]: visitor for visitor in self.people}
        self.acknowledged, self.carried_out = Counter(), []

    def send(self, visitor, path, **body):
        self.sent.append((visitor, path, body))
        answer = visitor.send(path, body)
        assert answer.status_code in (200, 400, 403, 409, 503), answer.text
        if answer.is_success and "table" in body:
            assert (visitor, body) not in self.carried_out, "a command was carried out twice"
            self.carried_out.append((visitor, body))
            self.acknowledged[body["table"]] = answer.json()["number"]

    def terms(self):
        choose = self.rng.choice
        return {
            "clock": choose(["bullet", "rapid"]),
            "games": choose([1, 1, 2, 3]),
            "stake": choose([0, 5, 10, 25, 40]),
        }

    def challenge(self):
        # The guest, who has no coins and no rating, takes part less often.
        challenger, rival = self.rng.sample(list(self.ids), 2, counts=[3, 3, 3, 1])
        self.send(self.ids[challenger], "challenges", rival=rival, **self.terms())

    def negotiate(self):
        rows = self.server.sql(
            "SELECT room, challenger, rival, state, version FROM challenges ORDER BY rowid DESC LIMIT 3"
        )
        for room, challenger, rival, state, version in self.rng.sample(rows, min(len(rows), 2)):
            visitor, luck = self.ids[self.rng.choice([challenger, rival])], self.rng.random()
            if state == "sent":
                self.send(self.ids[rival], f"challenges/{room}/accept")
            elif state != "accepted" or luck < 0.15:
                self.send(visitor, f"rooms/{room}/{'terms' if state == 'accepted' else 'rematch'}", **self.terms())
            elif luck < 0.2:
                self.send(visitor, f"challenges/{room}/call-off")
            else:
                self.send(visitor, f"rooms/{room}/confirm", version=version)

    def at_a_table(self):
        rows = self.server.sql("SELECT room, players FROM tables WHERE unfinished")
        room, players = self.rng.choice(rows) if rows else (None, "[]")
        return room, [self.ids[player["person"]] for player in json.loads(players)]

    def command(self):
        room, players = self.at_a_table()
        if room:
            visitor = self.rng.choice(players)
            table = visitor.get(f"rooms/{room}")["table"]
            name, move = self.rng.choice(table["can"] or ["move"]), self.rng.choice(table["scene"]["legal"] or [""])
            self.send(
                visitor, f"rooms/{room}/commands", table=table["id"], seen=table["number"], name=name, argument=move
            )

    def play_out(self):
        room, players = self.at_a_table()
        for visitor in players:
            visitor.room = room
        if room:
            players[0].play_out(*players[1:])

    def daily(self):
        self.send(self.rng.choice(self.people), "tables", kind="daily")

    def repeat(self):
        if self.sent:
            visitor, path, body = self.rng.choice(self.sent[-self.rng.choice([1, 8, 40]) :])
            self.send(visitor, path, **body)

    def wait(self):
        self.server.wait(self.rng.choice([1, 1, 30, 61, 301, DAY]))

    def restart(self):
        self.server.restart(down=self.rng.choice([0, DAY]))

    def die_before_a_commit(self):
        """What a kill does to a request's transaction, which has written everything but is never committed."""
        self.is_doomed = True
        self.rng.choice([self.negotiate, self.command, self.command])()
        self.is_doomed = False


def check_invariants(server, acknowledged):
    lines = server.sql("SELECT person, amount, reason, source, at FROM coins WHERE source != 'a gift' ORDER BY id")
    balances = Counter(dict(server.sql("SELECT person, amount FROM coins WHERE source = 'a gift'")))
    by_series, earned = defaultdict(list), Counter()
    for person, amount, reason, source, at in lines:
        balances[person] += amount
        assert balances[person] >= 0, "coins were staked twice"
        if reason in ("daily", "series", "win"):
            assert amount == min(10, 100 - earned[person, at // DAY])
            earned[person, at // DAY] += amount
        if reason not in ("daily", "milestone"):
            by_series[source].append((person, reason, amount if reason not in ("series", "win") else None))
    days = server.sql("SELECT person, day FROM daily_results JOIN daily_attempts USING (token)")
    assert sorted(days) == sorted((line[0], line[3]) for line in lines if line[2] == "daily")
    reached = sorted((*each, 25) for each in server.sql("SELECT person, name FROM milestones"))
    assert reached == sorted((line[0], line[3], line[1]) for line in lines if line[2] == "milestone")

    ratings, rated = defaultdict(Rating), []
    for players, settings, is_unfinished in server.sql(
        "SELECT players, settings, unfinished FROM tables WHERE kind = 'tower-poker'"
    ):
        players, settings = json.loads(players), json.loads(settings)
        people, stake, token = [player["person"] for player in players], settings["stake"], settings["token"]
        due = [(person, "stake", -stake) for person in people if stake]
        results = server.sql("SELECT id, winner FROM series WHERE token = ?", token)
        assert len(results) == (not is_unfinished)
        for series, winner in results:
            if stake:
                due += (
                    [(person, "refund", stake) for person in people]
                    if winner is None
                    else [(people[winner], "winnings", 2 * stake)]
                )
            if server.sql("SELECT 1 FROM series_games WHERE series = ? AND record LIKE '%\"played\"%'", series):
                due += [(person, "series", None) for person in people] + (
                    [] if winner is None else [(people[winner], "win", None)]
                )
            if all(player["account"] for player in players):
                rated.append((series, settings["clock"], people, 0.5 if winner is None else 1 - winner))
        assert Counter(by_series.pop(token, [])) == Counter(due)
    assert not by_series
    for _, clock, people, score in sorted(rated):
        first, second = ((clock, f"#{person}") for person in people)
        ratings[first], ratings[second] = (
            ratings[first].after([(ratings[second], score)]),
            ratings[second].after([(ratings[first], 1 - score)]),
        )
    stored = server.sql("SELECT preset, name, rating, deviation, volatility FROM ratings")
    assert {(clock, name): Rating(*figures) for clock, name, *figures in stored} == ratings
    logged = dict(server.sql("SELECT table_id, count(*) FROM table_events GROUP BY table_id"))
    assert all(logged[table] >= number for table, number in acknowledged.items())
    return balances


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.manual) for seed in range(1, 6))])
def test_no_coin_is_made_lost_or_staked_twice_and_no_series_is_paid_or_rated_twice(server, monkeypatch, seed):
    rng, transaction = random.Random(seed), server.database.transaction
    monkeypatch.setattr(openings, "shuffled_deck", lambda: rng.sample(range(52), 52))
    monkeypatch.setattr(rate_limits.RateLimits, "count", lambda *_: None)
    monkeypatch.setattr("peaktower.app.table.sweeper.SWEEP_SECONDS", 600)
    server.sql("UPDATE daily_secret SET secret = ?", bytes(32))
    server.restart()
    run = Run(server, rng)

    @contextmanager
    def mortal_transaction(**options):
        with transaction(**options) as sql:
            changes = sql.total_changes
            yield sql
            if run.is_doomed and sql.total_changes > changes:
                raise sqlite3.OperationalError("killed")

    monkeypatch.setattr(server.database, "transaction", mortal_transaction)
    weights = {run.negotiate: 36, run.command: 20, run.repeat: 15, run.die_before_a_commit: 12, run.challenge: 8}
    weights |= {run.wait: 4, run.restart: 1, run.play_out: 1, run.daily: 1}
    for step, act in enumerate(rng.choices(list(weights), weights.values(), k=STEPS)):
        act()
        if step % 20 == 0:
            check_invariants(server, run.acknowledged)
    for _ in range(4):
        server.wait(DAY)
    balances = check_invariants(server, run.acknowledged)
    assert [visitor.coins() for visitor in run.people] == [(balances[person], 0) for person in run.ids]
    assert server.sql("SELECT count(*) > 8, count(pool) > 2 FROM series") == [(True, True)]
    assert server.sql("SELECT count(*) > 2 FROM coins WHERE reason = 'winnings'") == [(True,)]
