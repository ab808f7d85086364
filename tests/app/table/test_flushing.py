"""What a page has been told outlasts a power cut."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from peaktower.app.table.tables import uptime


class Disk:
    """Stands in for `os.fsync`, and notes what a power cut would leave: the rows as each flush began."""

    def __init__(self, server):
        self.server, self.flushes, self.free, self.is_broken = server, [], threading.Event(), False
        self.free.set()

    def fsync(self, file):
        assert file.name == f"{self.server.database.path}-wal"
        assert os.path.samestat(os.fstat(file.fileno()), Path(file.name).stat()), "the log has been replaced"
        held = self.rows()
        assert self.free.wait(60)
        if self.is_broken:
            raise OSError("the disk has failed")
        self.flushes.append(held)

    def rows(self):
        return {name: self.server.sql(f"SELECT count(*) FROM {name}")[0][0] for name in TABLES}

    def wait_for_events(self, count):
        deadline = time.monotonic() + 60
        while self.rows()["table_events"] < count:
            assert time.monotonic() < deadline
            time.sleep(0.005)


TABLES = "table_events", "messages", "browsers", "series", "tables"


@pytest.fixture
def disk(server, monkeypatch):
    monkeypatch.setattr(os, "fsync", (made := Disk(server)).fsync)
    yield made
    made.free.set()


def test_all_that_is_acknowledged_has_been_flushed(server, ann, bob, disk):
    for act in [
        server.guest,
        lambda: ann.start_series(bob, games=2),
        lambda: ann.do("move", "draw"),
        lambda: (server.client.portal.call(server.database.compact), ann.act("messages", text="hello")),
        lambda: ann.do("resign-game"),
        lambda: ann.do("resign-series"),
    ]:
        before = disk.rows()
        act()
        assert disk.flushes[-1] == disk.rows() != before


def test_looking_and_the_passing_of_time_flush_nothing(server, ann, bob, disk):
    ann.start_series(bob, clock="blitz")
    disk.flushes.clear()
    server.wait(1)
    assert ann.look()["clocks"] and not disk.flushes


def test_nobody_hears_of_a_move_before_the_disk_has_it_and_waiting_moves_share_a_flush(server, ann, bob, disk):
    ann.start_series(bob)
    movers = [ann, *(server.guest().sit("tripeaks") for _ in range(7))]
    commands = [mover.command("move", "draw") for mover in movers]
    with bob.page(bob.room) as page, ThreadPoolExecutor(len(movers) + 1) as threads:
        disk.flushes.clear()
        disk.free.clear()
        told = [threads.submit(page.until, "table", lambda table: table["number"] == 1)]
        told += [threads.submit(mover.act, "commands", **body) for mover, body in zip(movers, commands, strict=True)]
        disk.wait_for_events(len(movers))
        time.sleep(0.1)
        early = [each for each in told if each.done()]
        disk.free.set()
        assert [each.result()["number"] for each in told] == [1] * 9 and not early
        assert len(disk.flushes) <= 2


def test_a_disk_that_fails_acknowledges_nothing_and_stops_the_clocks(server, ann, bob, disk, monkeypatch):
    ann.start_series(bob, clock="bullet")
    monkeypatch.setattr(uptime, "MAX_UNSAVED_SECONDS", 2)
    move, path, disk.is_broken = ann.command("move", "draw"), f"rooms/{ann.room}/commands", True
    assert [ann.send(path, move).status_code for _ in range(2)] == [503, 503]
    for _ in range(3):
        with pytest.raises(OSError, match="the disk has failed"):
            server.wait(100)
    disk.is_broken = False
    assert ann.send(path, move).status_code == 409 and disk.flushes[-1]["table_events"] == 1
    assert min(clock["seconds"] for clock in ann.look()["clocks"]) == 58


def test_a_push_that_waits_for_the_disk_keeps_the_name_of_its_room(server, ann, bob, disk):
    ann.start_series(bob)
    with bob.page(bob.room) as page, ThreadPoolExecutor(1) as threads:
        disk.free.clear()
        threads.submit(ann.do, "move", "draw")
        disk.wait_for_events(1)
        page.socket.send_json({"watch": "lobby"})
        while not server.services.streams.watching("lobby"):
            time.sleep(0.005)
        disk.free.set()
        page.until("table", lambda table: table["number"] == 1)
        assert page.told[-1]["watching"] == bob.room
