import pytest

from peaktower.arena.players import player_key, shown_name, without_folders


@pytest.mark.parametrize(
    "name",
    [
        "irene lee",
        " IRENE  LEE ",
        "Irène-Lée",
        "Ire\u0301ne Lee",
        "ırene.lee",
        "Ｉｒｅｎｅ Lee",
        "𝐈rene Lee",
        "Ire\u200bne Lee\ufe0f",
        "Irene\u3164Lee 🙂",
    ],
)
def test_a_name_spelt_a_little_differently_is_the_same_player(name):
    assert player_key(shown_name(name)) == player_key(name) == player_key("Irene Lee")


def test_different_names_in_any_script_stay_different():
    names = ["Ann", "Anna", "Ann 2", "Анна", "Άννα", "安娜", "कमल", "कमला", "مریم", "김민", "김만"]
    assert [shown_name(name) for name in names] == names
    assert len(set(map(player_key, names))) == len(names)


@pytest.mark.parametrize(
    ("name", "cause"),
    [(" ", "1 to 24"), ("x" * 25, "1 to 24"), ("\u3164", "a letter"), ("A\x1b[2J", "printable"), ("\u0410nn", "mix")],
)
def test_a_name_that_could_not_be_shown_or_told_apart_is_refused(name, cause):
    with pytest.raises(ValueError, match=cause):
        shown_name(name)


def test_a_shown_name_cannot_turn_the_text_around_it():
    assert shown_name("Ann\u202e\n Lee") == "Ann Lee"


@pytest.mark.parametrize(
    ("bot", "shown"),
    [
        ("search@samples=500", "search@samples=500"),
        ("/home/ann/runs/mine/", "mine"),
        ("chat@url=http://127.0.0.1:8000/v1,model=/models/small,retries=1", "chat@model=small,retries=1"),
        (r"C:\Users\ann\bots.py:Mine", "bots.py:Mine"),
        ("~/a b/net.py:Net@weights=/data/w.npz,depth=2", "net.py:Net@weights=w.npz,depth=2"),
    ],
)
def test_a_bots_name_is_shown_without_its_folders(bot, shown):
    assert without_folders(bot) == shown
