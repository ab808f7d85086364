import os
import pickle
import random
import sys
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

from peaktower.agents import load
from peaktower.arena import Deals, ForfeitWarning, LeftOutWarning, Workers, match, read_transitions, write_dataset
from peaktower.arena.datasets.storage import Draft
from peaktower.envs import Bot, TowerPoker, TriPeaks, Views
from peaktower.envs.records import Record
from peaktower.evaluators.cards import card_names

minari = pytest.importorskip("minari")


def written(game, source, out="tests/games-v0", **options):
    summary = write_dataset(game, source, out, **{"workers": 0} | options)
    return minari.load_dataset(summary.id)


def with_facts(dataset):
    return list(zip(dataset, dataset.storage.get_episode_metadata(dataset.episode_indices), strict=True))


def left_behind():
    return list(Path(os.environ["MINARI_DATASETS_PATH"]).iterdir())


class Repeater(Bot):
    def __init__(self, moves):
        self.moves = moves

    def act(self, view):
        return int(self.moves[len(view.history)])


def check_against_the_environment(dataset):
    for episode, facts in with_facts(dataset):
        is_poker = "TowerPoker" in dataset.env_spec.id
        env = dataset.recover_environment(
            **{"opponent": Repeater(facts["moves"]), "seat": facts["seat"]} if is_poker else {}
        )
        assert env.observation_space == dataset.observation_space
        observation, info = env.reset(options=facts["options"])
        steps = [(observation, None, None, None, info), *map(env.step, episode.actions)]
        observations, rewards, terminations, _, infos = zip(*steps, strict=True)
        np.testing.assert_array_equal(episode.observations, np.array(observations), strict=True)
        np.testing.assert_array_equal(episode.infos["action_mask"], [info["action_mask"] for info in infos])
        assert (episode.rewards.tolist(), episode.terminations.tolist()) == (list(rewards[1:]), list(terminations[1:]))
        assert episode.truncations.tolist() == [False] * (len(episode) - 1) + [not terminations[-1]]
        assert episode.infos["seat"].tolist() == [facts["seat"]] * (len(episode) + 1)


@pytest.mark.parametrize(
    ("game", "options", "episodes"),
    [
        ("tripeaks", {}, 5),
        ("tripeaks", {"all_open": True, "lookahead": True, "history": True, "reward": "clearing"}, 5),
        ("tower-poker", {}, 10),
        ("tower-poker", {"mode": "wild", "reward": "points", "history": True}, 10),
        ("tower-poker", {"mode": "split", "opponent": "random", "hand_size": 2}, 5),
        ("tower-poker", {"mode": "random", "opponent": "random", "full_board": True, "reward": "points"}, 5),
    ],
)
def test_episodes_are_those_of_the_environment(game, options, episodes):
    dataset = written(game, "greedy", games=5, block_size=2, **options)
    assert (len(dataset), dataset.total_steps) == (episodes, sum(map(len, dataset)))
    assert all(episode.terminations[-1] and "action_values" in episode.infos for episode in dataset)
    check_against_the_environment(dataset)


def test_against_an_opponent_only_the_bots_seat_is_kept_and_it_takes_both_evenly():
    dataset = written("tower-poker", lambda view: view.legal_actions()[-1], opponent="random", games=6, block_size=2)
    pairs = with_facts(dataset)
    assert [(facts["deal"], facts["seat"]) for _, facts in pairs] == list(enumerate([0, 0, 1, 1, 0, 1]))
    for episode, _ in pairs:
        assert episode.actions.tolist() == [mask.nonzero()[0][-1] for mask in episode.infos["action_mask"][:-1]]
    assert dataset.env_spec.kwargs["opponent"] == "random"
    assert sorted(dataset[0].infos) == ["action_mask", "seat"]


@pytest.fixture
def users_code(tmp_path, monkeypatch):
    """The file that `mine.py:make` leaves when it runs."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(
        "def make():\n    open('ran', 'w').close()\n    return lambda view: view.legal_actions()[0]"
    )
    return tmp_path / "ran"


@pytest.mark.parametrize("opponent", ["mine.py:make", "tree-search@simulations=2,evaluate=mine.py:make"])
def test_a_users_bot_is_never_stored_as_the_opponent(users_code, opponent):
    dataset = written("tower-poker", "random", opponent=opponent, games=1, variant="tiny")
    users_code.unlink()
    with pytest.warns(UserWarning, match="names no opponent"):
        dataset.recover_environment(eval_env=True).reset()
    assert not users_code.exists()
    assert dataset.recover_environment(opponent=opponent).action_space == dataset.action_space
    assert users_code.exists()


def test_only_a_spec_from_a_file_is_distrusted(users_code):
    env = gymnasium.make("peaktower/TowerPoker-v0", opponent="mine.py:make")
    stored = EnvSpec.from_json(env.spec.to_json())
    users_code.unlink()
    vectors = (partial(gymnasium.make_vec, stored, 2, mode) for mode in ("sync", "vector_entry_point"))
    for make in (stored.make, *vectors):
        with pytest.raises(ValueError, match=r"'mine\.py:make', would run code"):
            make()
    assert not users_code.exists()
    pickle.loads(pickle.dumps(env.spec)).make()
    assert users_code.exists()


def test_built_in_bots_are_stored_with_their_versions():
    dataset = written("tower-poker", "ppo", opponent="tree-search@evaluate=ppo,simulations=2", games=1)
    about, rival = dataset.storage.metadata, "tree-search@evaluate=ppo-v2,simulations=2"
    assert about["algorithm_name"] == about["peaktower"]["bot"] == "ppo-v2"
    assert about["peaktower"]["opponent"] == dataset.env_spec.kwargs["opponent"] == rival
    assert "requirements" not in about, "Minari would advise installing that name from PyPI"


def test_nash_is_built_in_too():
    sizes = {"towers": 1, "side_size": 1, "ranks": 3, "suits": 1, "hand_size": 1, "games": 1}
    against, alone = (
        written("tower-poker", "random", opponent="nash", **sizes),
        written("tower-poker", "nash", "alone-v0", **sizes),
    )
    assert against.recover_environment().spec.kwargs["opponent"] == "nash"
    assert alone.recover_environment(eval_env=True).spec.kwargs["opponent"] == "nash"


def test_each_seat_of_each_game_has_an_id_of_its_own_and_is_begun():
    class Remembering(Bot):
        def __init__(self):
            super().__init__()
            self.seen = {}

        def begin(self, game_ids):
            assert self.seen.keys().isdisjoint(game_ids.tolist())
            self.seen |= dict.fromkeys(game_ids.tolist())

        def act_batch(self, views, keys):
            for game_id, view in zip(views.game_ids.tolist(), views, strict=True):
                seat, history = self.seen[game_id] or (view.seat, view.history)
                assert (seat, history) == (view.seat, view.history[: len(history)])
                self.seen[game_id] = seat, view.history
            return views.action_mask.argmax(axis=1)

    assert len(written("tower-poker", Remembering(), games=5, block_size=2)) == 10
    bot = Remembering()
    assert len(written("tower-poker", bot, "rival-v0", opponent=bot, games=5, block_size=2)) == 5


def test_datasets_share_deals_only_if_they_are_given_one_seed():
    def decks(out, **options):
        dataset = written("tripeaks", "random", out, games=20, **options)
        return {facts["options"]["deck"] for _, facts in with_facts(dataset)}, dataset.storage.metadata["peaktower"]

    (train, about), (test, _) = decks("train-v0"), decks("test-v0")
    assert len(train | test) == 40
    assert decks("again-v0", seed=about["seed"])[0] == train


@pytest.mark.parametrize("game", [TriPeaks, TowerPoker])
def test_action_values_are_the_bots_own_in_each_position(game):
    bot = load(game.name, "value")
    for episode, facts in with_facts(written(game.name, bot, games=2, block_size=2)):
        position, views = game(**facts["options"]), []
        for move in facts["moves"]:
            views += [position.view()] * int(position.to_move == facts["seat"])
            position.play(move)
        values = episode.infos["action_values"]
        np.testing.assert_allclose(values[:-1], bot.action_values(Views.of(views)), rtol=1e-4, atol=1e-4)
        np.testing.assert_array_equal(np.isnan(values), episode.infos["action_mask"] == 0)
    assert "action_values" not in written(game.name, bot, "bare-v0", games=1, action_values=False)[0].infos


def test_one_seed_gives_one_file_on_any_workers():
    def unruly(observation, mask):
        return random.choice(mask.nonzero()[0])

    def content(name, seed=3, **options):
        summary = write_dataset("tower-poker", unruly, f"{name}-v0", games=6, seed=seed, **options)
        return (summary.folder / "data" / "main_data.hdf5").read_bytes()

    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(1, threads_per_worker=2, processes=False, protocol="tcp", **local) as cluster:
        spread = content("spread", cluster=cluster.scheduler_address)
    assert spread == content("here", workers=0) != content("other", seed=4, workers=0)


def test_the_deals_are_not_those_of_any_match():
    decks = {facts["options"]["deck"] for _, facts in with_facts(written("tripeaks", "random", games=20))}
    sets = [Deals("tripeaks", 20, name) for name in ("seeded", "validation", "test")]
    assert len(decks) == 20
    assert decks.isdisjoint(card_names(deals[number].deck) for deals in sets for number in range(20))


@pytest.mark.manual
def test_only_forfeited_games_are_left_out():
    clean = with_facts(written("tripeaks", lambda view: view.legal_actions()[0], "clean-v0", games=6, seed=0))
    raises, cheats, crashes = (TriPeaks(**clean[number][1]["options"]).view() for number in (1, 3, 4))

    def guilty(view):
        if view == crashes:
            os._exit(1)
        return 1 // 0 if view == raises else 1000 if view == cheats else view.legal_actions()[0]

    with Workers(1) as workers, pytest.warns(ForfeitWarning, match="3 forfeited by guilty"):
        summary = write_dataset("tripeaks", guilty, "guilty-v0", games=6, seed=0, block_size=4, workers=workers)
    assert [(one.deal, one.cause) for one in summary.forfeits] == [(1, "error"), (3, "illegal move"), (4, "crash")]
    kept = [
        (facts["deal"], episode.actions.tolist()) for episode, facts in with_facts(minari.load_dataset("guilty-v0"))
    ]
    assert (summary.games, kept) == (3, [(number, clean[number][0].actions.tolist()) for number in (0, 2, 5)])


def test_records_give_their_games_but_not_those_on_held_out_deals(tmp_path):
    for name, options in {
        "a": {},
        "b": {"deal_set": "test"},
        "c": {"deal_set": "validation"},
        "d": {"mode": "wild"},
    }.items():
        match(
            "tower-poker",
            "greedy",
            "random",
            deals=1,
            records=tmp_path / name,
            out=tmp_path / name,
            workers=0,
            **options,
        )
    Record.of(TriPeaks(0)).save(tmp_path / "other.json")
    with pytest.warns(
        LeftOutWarning, match="2 on test deals.*2 on validation deals.*2 played with mode=wild; 1 of tripeaks"
    ):
        dataset = written("tower-poker", tmp_path)
    assert [facts["player"] for _, facts in with_facts(dataset)] == ["greedy", "random", "random", "greedy"]
    check_against_the_environment(dataset)
    own = written("tower-poker", str(tmp_path / "d"), "own-v0", mode="wild", player="greedy")
    assert [facts["seat"] for _, facts in with_facts(own)] == [0, 1]
    assert len(written("tower-poker", tmp_path, "first-v0", games=1)) == 2
    with pytest.raises(ValueError, match=r"no game is left.*2 on test deals"):
        written("tower-poker", tmp_path / "b", "none-v0")


def test_undone_moves_are_dropped_and_stopped_games_are_truncated(tmp_path):
    game, log = TowerPoker(seed=1), [1, "undo"]
    Record.of(game).save(tmp_path / "empty.json")
    for _ in range(7):
        log.append(game.legal_actions()[0])
        game.play(log[-1])
    Record.of(game, moves=log, ending="resignation", loser=1).save(tmp_path / "resigned.json")
    with pytest.warns(LeftOutWarning, match="1 stopped too early"):
        dataset = written("tower-poker", tmp_path)
    found = [(len(episode), facts["undos"], facts["ending"]) for episode, facts in with_facts(dataset)]
    assert found == [(3, 1, "resignation")] * 2
    assert all(episode.truncations[-1] and episode.infos["action_mask"][-1].any() for episode in dataset)
    check_against_the_environment(dataset)


def test_a_failure_leaves_nothing_and_a_dataset_is_never_overwritten(monkeypatch, tmp_path):
    def add_until_stopped(draft, packed, add=Draft.add):
        if draft.episodes:
            with pytest.raises(ValueError, match="another process is writing"):
                written("tripeaks", "random", games=1)
            assert minari.list_local_datasets() == {}
            raise KeyboardInterrupt
        add(draft, packed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Draft, "add", add_until_stopped)
        written("tripeaks", "random", games=3, block_size=1)
    (tmp_path / "bad.json").write_text("{")
    with pytest.raises(ValueError, match=r"bad\.json: the record is damaged"):
        written("tripeaks", tmp_path)
    assert left_behind() == []
    written("tripeaks", "random", games=2)
    for taken, message in {"tests/games-v0": "already exists", "tests/games-v0/inner-v0": "is a dataset"}.items():
        with pytest.raises(ValueError, match=message):
            written("tripeaks", "random", taken, games=1)
    assert [(name, facts["total_episodes"]) for name, facts in minari.list_local_datasets().items()] == [
        ("tests/games-v0", 2)
    ]


@pytest.mark.parametrize(("game", "settings"), [(TriPeaks, {}), (TowerPoker, {"mode": "split"})])
def test_minari_combines_any_bots_and_records_and_their_transitions_line_up(game, settings, tmp_path):
    stopped = game(seed=0, **settings)
    for _ in range(8):
        stopped.play(stopped.legal_actions()[0])
    Record.of(stopped).save(file := tmp_path / "one game.JSON")
    sources = ["random", "greedy", lambda view: view.legal_actions()[0], file]
    parts = [written(game.name, source, f"part-v{n}", games=2, **settings) for n, source in enumerate(sources)]
    mixed = minari.combine_datasets(parts, "mixed-v0")
    steps = read_transitions("mixed-v0")
    assert len(steps) == sum(part.total_steps for part in parts)
    for number, episode in enumerate(episode for part in parts for episode in part):
        rows, masks = steps.episodes == number, episode.infos["action_mask"] == 1
        expected = {name: getattr(episode, name) for name in ("actions", "rewards", "terminations", "truncations")}
        expected |= {"observations": episode.observations[:-1], "next_observations": episode.observations[1:]}
        expected |= {"action_masks": masks[:-1], "next_action_masks": masks[1:]}
        expected["action_values"] = episode.infos.get("action_values", np.full(masks.shape, np.nan, np.float32))[:-1]
        for name, column in expected.items():
            np.testing.assert_array_equal(getattr(steps, name)[rows], column, strict=True)
    cut_short = read_transitions(mixed.filter_episodes(lambda episode: episode.truncations[-1]))
    assert len(cut_short) == parts[-1].total_steps and cut_short.action_values is None
    with pytest.raises(ValueError, match=r"'mixed' is neither .* mixed-v0"):
        read_transitions("mixed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"out": out}, "is no dataset id") for out in ("games", "../games-v0", "a/games-v0", "data/games-v0")),
        ({"games": 0}, "number of games"),
        ({"opponent": "greedy"}, "has no opponent"),
        ({"deal_set": "test"}, "unknown tripeaks option"),
        ({"reward": "win"}, "unknown reward"),
        ({"player": "Ann"}, "is a bot"),
        ({"source": "nobody"}, "unknown bot"),
        ({"source": "."}, "neither game records nor"),
        ({"source": "game.json"}, "there is no record game.json"),
        ({"source": ".", "seed": 1}, "already played"),
        ({"source": lambda view: 1000, "games": 2}, "no game is left"),
    ],
)
def test_mistakes_are_named(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        written("tripeaks", **{"source": "random"} | options)
    assert left_behind() == []


def test_without_minari_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(ImportError, match=r"pip install .*\[datasets\]"):
        write_dataset("tripeaks", "random", "games-v0")
