"""The JAX environments. Compiling them is slow, so all but the first tests are left to `make examples`."""

import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

jax, pgx = pytest.importorskip("jax"), pytest.importorskip("pgx")

from peaktower.agents import load  # noqa: E402
from peaktower.envs import Bot, Games, TowerPoker  # noqa: E402
from peaktower.envs.games import game_spec  # noqa: E402
from peaktower.envs.pgx import ffi, make  # noqa: E402

manual = pytest.mark.manual
N = 40  # no multiple of the rows that a kernel gets at a time
KEYS = np.random.default_rng(0).integers(1 << 32, size=(2, N, 2), dtype=np.uint32)


def many(function):
    return jax.jit(jax.vmap(function))


def random_actions(masks, rng):
    return (rng.random(masks.shape) * np.asarray(masks)).argmax(axis=-1)


def played(env, moves, keys=KEYS[0]):
    state, step, rng = many(env.init)(keys), many(env.step), np.random.default_rng(0)
    for _ in range(moves):
        state = step(state, random_actions(state.legal_action_mask, rng))
    return state


def same(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one, other))


def check_against_a_batch(game, callback=False, **options):
    env, rng = make(game, callback=callback, **options), np.random.default_rng(1)
    batch = game_spec(game).batch(N, autoreset="disabled", **options)
    state, step = many(env.init)(KEYS[0]), many(env.step)
    games = state.games()
    jokers = {"jokers": games[0].jokers} if options.get("mode") else {}
    now = batch.reset(games=games) if jokers else batch.reset(decks=[each.deck for each in games])
    while True:
        assert np.array_equal(state.observation, now.observation) and state.observation.dtype == np.int8
        assert np.array_equal(state.legal_action_mask, now.action_mask | now.done[:, None])
        assert np.array_equal(state.rewards, now.rewards) and np.array_equal(state.terminated, now.done)
        assert np.array_equal(state.current_player, now.to_move)
        if now.done.all():
            break
        actions = random_actions(now.action_mask, rng)
        state, now = step(state, actions, KEYS[1]), batch.step(actions)
    assert state.games().states.tobytes() == batch.states.tobytes()
    assert np.array_equal(state._step_count, batch.states["moves"])
    assert env.observation_shape == now.observation.shape[1:] and env.num_actions == now.action_mask.shape[1]


def test_tripeaks_equals_its_batch():
    check_against_a_batch("tripeaks")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"seed": 0}, "takes no seed"),
        ({"on_illegal": "raise"}, "cannot raise"),
        ({"autoreset": True}, "autoreset mode"),
        ({"mode": "wild"}, "unknown tripeaks option 'mode'"),
    ],
)
def test_a_setting_that_means_nothing_here_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        make("tripeaks", **options)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("API_MAJOR 0", "API_MAJOR 1", "its major version"),
        ("  int64_t rank;", "  int64_t offset;\n  int64_t rank;", "XLA_FFI_Buffer"),
    ],
)
def test_a_jax_whose_ffi_differs_is_refused_by_name(tmp_path, monkeypatch, old, new, named):
    header = tmp_path / "xla/ffi/api/c_api.h"
    header.parent.mkdir(parents=True)
    header.write_text(Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h").read_text("utf-8").replace(old, new), "utf-8")
    monkeypatch.setattr(jax.ffi, "include_dir", lambda: tmp_path)
    ffi.checked_version.cache_clear()
    with pytest.raises(ImportError, match=f"JAX {jax.__version__}, which differs in {named}\\."):
        make("tripeaks")
    assert make("tripeaks", callback=True).num_actions == 29


@manual
@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("tripeaks", {"all_open": True, "lookahead": True, "history": True, "reward": "clearing"}),
        ("tripeaks", {"cards": True, "afterstates": True}),
        ("tripeaks", {"history": True, "callback": True}),
        ("tower-poker", {}),
        ("tower-poker", {"mode": "wild", "cards": True, "recall": True, "reward": "points", "full_board": True}),
        ("tower-poker", {"mode": "split", "afterstates": True, "hand_size": 7}),
        ("tower-poker", {"mode": "random", "variant": "tiny", "open_hands": "first", "history": True}),
        ("tower-poker", {"variant": "small", "callback": True}),
    ],
    ids=str,
)
def test_the_games_equal_the_batches_move_for_move(game, options):
    check_against_a_batch(game, **options)


@manual
@pytest.mark.parametrize(
    ("game", "options"), [("tripeaks", {}), ("tower-poker", {"mode": "wild"}), ("tower-poker", {"opponent": "random"})]
)
def test_pgx_accepts_the_interface(game, options):
    env = make(game, **options)
    assert isinstance(env, pgx.Env) and game not in pgx.available_envs()
    pgx.api_test(env, 1)
    pgx.api_test(env, 1, use_key=False)


@manual
@pytest.mark.parametrize("callback", [False, True])
def test_nested_vmaps_and_scan_give_what_single_steps_do(callback):
    env = make("tripeaks", autoreset="same-step", history=True, callback=callback)

    def run(key, draws):
        def move(state, _):
            mask = state.legal_action_mask
            return env.step(state, jax.numpy.where(draws & mask[-1], 28, mask.argmax()), key), state.rewards

        return jax.lax.scan(move, env.init(key), length=70)

    keys, draws = jax.random.split(jax.random.key(0), 3), np.array([False, True])
    nested = jax.jit(jax.vmap(jax.vmap(run, (0, None)), (None, 0), 1))(keys, draws)
    assert same(jax.tree.map(lambda each: each[2, 1], nested), jax.jit(run)(keys[2], draws[1]))
    assert len(nested[0].games()) == 6 and nested[1].sum() > 0
    assert many(env.init)(keys[:0]).observation.shape == (0, env.layout.size)


@manual
def test_the_cpu_calls_no_python_and_other_devices_get_the_callback():
    init = jax.jit(make("tripeaks").init).trace(KEYS[0, 0])
    assert "peaktower_" in (compiled := init.lower().compile().as_text()) and "python_cpu_callback" not in compiled
    assert "pure_callback" in str(init.jaxpr)


@manual
@pytest.mark.parametrize(
    ("game", "options", "rewards"),
    [
        ("tripeaks", {}, [-1]),
        ("tower-poker", {}, [-1, 1]),
        ("tower-poker", {"reward": "points"}, [-3, 3]),
        ("tower-poker", {"opponent": "random", "seat": 1}, [-1]),
    ],
)
def test_an_illegal_action_ends_the_game_which_then_stays_as_it_is(game, options, rewards):
    env = make(game, **options)
    state = env.init(jax.random.key(0))
    illegal, legal = (int(find(state.legal_action_mask)) for find in (np.argmin, np.argmax))
    for action in (illegal, -1, env.num_actions, 2**31 - 1, 2**32 + legal, np.uint32(2**31), np.int64(2**32), 2**70):
        ended = env.step(state, action)
        assert ended.terminated and ended.rewards.tolist() == rewards and ended.legal_action_mask.all()
        assert same(env.step(ended, legal), ended.replace(rewards=0 * ended.rewards))
    stopped = state.replace(truncated=np.True_)
    assert same(env.step(stopped, legal), stopped)


@manual
def test_arguments_of_other_shapes_are_refused_while_tracing():
    env = make("tripeaks")
    states, state = many(env.init)(KEYS[0]), env.init(KEYS[0, 0])
    for call, words in [
        (lambda: env.init(KEYS[0]), "use jax.vmap"),
        (lambda: env.step(states, 0), "use jax.vmap"),
        (lambda: env.step(state, np.zeros(2, int)), "one whole number"),
        (lambda: env.step(state, 1.0), "one whole number"),
        (lambda: env.step(state.replace(_row=state._row[:-8]), 0), "uint8 of shape"),
        (lambda: make("tripeaks", all_open=True).step(state, 0), "all_open=True.*not one of.*all_open=False"),
        (lambda: env.resample(state, KEYS[0, 0], 1), "a player must be"),
        (lambda: env.state_of(Games.deal("tripeaks", 2, all_open=True)), "give Games of"),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


@manual
@pytest.mark.parametrize("autoreset", ["same-step", "next-step"])
def test_only_finished_games_are_dealt_again(autoreset):
    env, plain = make("tower-poker", variant="small", autoreset=autoreset), make("tower-poker", variant="small")
    state, rng, decks = many(env.init)(KEYS[0]), np.random.default_rng(0), Counter()
    step, plain_step = many(env.step), many(plain.step)
    for _ in range(60):
        actions, was_over = random_actions(state.legal_action_mask, rng), state.games().over
        expected = plain_step(state.replace(terminated=was_over), actions)
        state = step(state, actions, KEYS[1])  # the same keys each time still give new deals
        dealt = was_over if autoreset == "next-step" else np.asarray(expected.terminated)
        assert np.array_equal(state.rewards, expected.rewards)
        assert np.array_equal(state.terminated, expected.terminated & ~was_over)
        assert np.array_equal(state._step_count, np.where(dealt, 0, expected._step_count))
        assert np.array_equal(state.observation[~dealt], expected.observation[~dealt])
        assert np.array_equal(state.observation[dealt], state.games()[dealt].observe())
        decks.update(tuple(game.deck) for game in state.games()[dealt])
    assert decks.total() > 200 and len(decks) > 0.9 * decks.total()


@manual
def test_pgxs_own_auto_reset_works_too():
    from pgx.experimental import auto_reset

    env = make("tripeaks")
    step, state = many(auto_reset(env.step, env.init)), many(env.init)(KEYS[0])
    ended = step(state, np.full(N, -1), KEYS[1])
    assert ended.terminated.all() and not step(ended, np.full(N, 28), KEYS[1]).terminated.any()


@manual
@pytest.mark.parametrize(
    ("name", "options"),
    [("greedy", {"cards": True}), ("heuristic", {"seat": 1}), ("greedy", {"callback": True}), ("value", {"seat": 0})],
)
def test_an_opponent_plays_its_own_moves_and_the_rewards_are_the_callers(name, options):
    env, bot = make("tower-poker", mode="wild", opponent=name, **options), load("tower-poker", name)
    state, step, rng = many(env.init)(KEYS[0, :8]), many(env.step), np.random.default_rng(0)
    seats, returns = env.layout.decode(np.asarray(state.observation))["seat"], 0
    assert set(seats) == ({options["seat"]} if "seat" in options else {0, 1}) and env.num_players == 1
    while not state.terminated.all():
        state = step(state, random_actions(state.legal_action_mask, rng))
        returns += state.rewards[:, 0]
        assert not state.current_player.any()
    assert np.array_equal(returns, state.games().returns[np.arange(8), seats])
    for game, seat in zip(state.games(), seats, strict=True):
        again, before, moves = TowerPoker("wild", deck=game.deck), [], []
        for action in game.history:
            if again.to_move != seat:
                before.append(again.clone())
                moves.append(action)
            again.play(action)
        assert bot.policy(Games.of(before).views())[np.arange(len(moves)), moves].all()


@manual
def test_an_opponent_opens_each_new_game_and_forfeits_by_an_illegal_move():
    env = make("tower-poker", variant="tiny", opponent="random", seat=1, autoreset="same-step")
    games = played(env, 9).games()
    assert (games.to_move == 1).all() and not games.over.any()

    class Clumsy(Bot):
        def act_batch(self, views, keys):
            return np.full(len(views), 300)

    class Diarist(Bot):
        def act(self, view):
            moves.setdefault(view.game_id, []).append(len(view.history))
            return view.legal_actions()[0]

    moves = {}
    played(make("tower-poker", variant="tiny", opponent=Diarist(), autoreset="same-step"), 9)
    assert max(map(len, moves.values())) > 2 and all(own == sorted(set(own)) for own in moves.values())

    state = played(make("tower-poker", opponent=Clumsy(), seat=0), 2)
    assert state.terminated.all() and (state.rewards == 1).all()

    class Mindful(Clumsy):
        def begin(self, game_ids): ...

    with pytest.raises(ValueError, match="keeps memory"):
        make("tower-poker", opponent=Mindful())


@manual
@pytest.mark.parametrize(
    ("game", "options"), [("tripeaks", {"cards": True}), ("tower-poker", {"mode": "random", "cards": True})]
)
def test_a_sample_depends_only_on_its_key_and_on_what_the_player_knows(game, options):
    env = make(game, **options)
    state = played(env, 21)
    for player in range(env.num_players):
        resample = many(lambda state, key, player=player: env.resample(state, key, player))
        one, other = resample(state, KEYS[0]), resample(state, KEYS[1])
        assert same(resample(other, KEYS[0]), one)
        assert one.games().views(player).states.tobytes() == state.games().views(player).states.tobytes()
        assert (one.games().states["deck"] != other.games().states["deck"]).any(axis=1).all()
        assert np.array_equal(one.observation, one.games().observe(cards=True))
        observed = many(lambda state, player=player: env._observe(state, player))(one)
        assert np.array_equal(observed, state.games().observe(player, cards=True))
    assert np.array_equal(many(env.resample)(state, KEYS[1]).observation, state.observation)


@manual
def test_a_sample_is_terminated_only_if_its_own_game_is_over():
    model, key = make("tripeaks"), KEYS[0, 0]
    dealt_again = (env := make("tripeaks", autoreset="same-step")).step(env.init(key), -1)
    assert dealt_again.terminated and model.step(model.resample(dealt_again, key), 28).games()[0].history == [28]
    assert model.resample(model.step(model.init(key), -1), key).terminated
    assert many(model.resample)(played(model, 60), KEYS[1]).terminated.all()


@manual
def test_samples_are_uniform():
    env = make("tower-poker", variant="small")
    keys = jax.random.split(jax.random.key(1), 4000)
    samples = jax.vmap(env.resample, (None, 0))(env.init(keys[0]), keys).games()
    counts = Counter(zip(samples.states["hand"][:, 1], samples.states["deck"][:, -1], strict=True))
    assert len(counts) == 5 * 4 and 150 < min(counts.values()) <= max(counts.values()) < 250


@manual
def test_games_become_states_and_states_become_pictures(tmp_path):
    env = make("tower-poker", mode="wild")
    games = played(env, 30).games()
    state = env.state_of(games.views().sample(seed=0))
    assert np.array_equal(state.observation, games.observe()) and not state.rewards.any()
    assert not many(env.step)(state, games.action_mask.argmax(axis=1)).terminated.any()
    state.save_svg(tmp_path / "games.svg")
    assert len(ElementTree.parse(tmp_path / "games.svg").getroot()) == 16


def unsealed(state):
    return state.replace(_row=np.asarray(state._row) ^ (np.arange(state._row.shape[-1]) == state._row.shape[-1] - 1))


@manual
@pytest.mark.parametrize(("game", "options"), [("tripeaks", {}), ("tower-poker", {"mode": "random"})])
def test_a_state_whose_seal_does_not_fit_is_replayed_and_goes_on(game, options):
    env = make(game, cards=True, **options)
    for state in (played(env, 0), played(env, 30), many(env.resample)(played(env, 33), KEYS[1])):
        actions = np.asarray(state.legal_action_mask).argmax(axis=1)
        one, other = many(env.step)(unsealed(state), actions), many(env.step)(state, actions)
        assert same(one.replace(_row=0), other.replace(_row=0))


@manual
def test_a_pickled_state_goes_on_in_another_process(tmp_path):
    env = make("tripeaks")
    (file := tmp_path / "saved").write_bytes(pickle.dumps((env, state := env.step(env.init(KEYS[0, 0]), 28))))
    program = "import pickle, sys; env, state = pickle.load(sys.stdin.buffer); print(env.step(state, 28).games()[0])"
    printed = subprocess.check_output([sys.executable, "-c", program], input=file.read_bytes())
    assert printed.decode().strip() == str(env.step(state, 28).games()[0]).strip()


DAMAGED = [
    ("tripeaks", {"cards": True, "lookahead": True, "history": True}),
    ("tripeaks", {"autoreset": "same-step"}),
    ("tower-poker", {"mode": "wild", "recall": True, "opponent": "heuristic"}),
    ("tower-poker", {"variant": "tiny", "cards": True}),
]


@manual
@pytest.mark.parametrize(("game", "options"), DAMAGED, ids=str)
def test_any_bytes_are_either_a_game_or_a_loss(game, options):
    env = make(game, **options)
    state = played(env, 5)
    step, resample, observe = many(env.step), many(env.resample), many(env.observe)
    size, actions = state._row.shape[1], np.asarray(state.legal_action_mask).argmax(axis=1)

    @settings(max_examples=150, deadline=None, derandomize=True, database=None)
    @given(st.integers(0, 2**32), st.sampled_from([1, 2, 5, 50, 10 * size]), st.none() | st.integers(0, 255))
    def check(seed, changes, value):
        rng, rows = np.random.default_rng(seed), np.array(state._row)
        places = rng.integers(size, size=(N, changes))
        np.put_along_axis(rows, places, rng.integers(256, size=places.shape) if value is None else value, axis=1)
        damaged = state.replace(_row=rows)
        after, sample = step(damaged, actions), resample(damaged, KEYS[1])
        for observations in (after.observation, sample.observation, observe(damaged)):
            assert ((observations >= 0) & (observations <= env.layout.high)).all()
        for each in (after, sample):
            assert len(unsealed(each).games()) == N
        if changes > size:
            assert after.terminated.all() and (after.rewards[:, 0] == -1).all() and sample.terminated.all()
            with pytest.raises(ValueError, match="state 0 is no game"):
                damaged.games()

    check()


@manual
def test_damaged_bytes_break_no_bounds_in_the_kernels():
    """A kernel's error reaches Python only through the callback."""
    program = (
        "import jax, numpy as np; from peaktower.envs.pgx import make\n"
        "env, rng = make('tower-poker', mode='wild', cards=True, callback=True), np.random.default_rng(0)\n"
        "state = jax.vmap(env.init)(jax.random.split(jax.random.key(0), 500))\n"
        "for _ in range(100):\n"
        "    rows = np.array(state._row); hit = rng.random(rows.shape) < 1e-4\n"
        "    rows[hit] = rng.integers(256, size=hit.sum())\n"
        "    state = jax.vmap(env.step)(state.replace(_row=rows), state.legal_action_mask.argmax(axis=1))\n"
        "assert state.terminated.all()\n"
    )
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True)


@manual
def test_64_bit_mode_other_keys_and_several_devices_work():
    program = (
        "import jax, jax.numpy as jnp; from peaktower.envs.pgx import make\n"
        "env = make('tripeaks'); keys = jax.random.split(jax.random.key(0, impl='rbg'), (2, 2))\n"
        "state = jax.pmap(jax.vmap(env.init))(keys)\n"
        "state = jax.pmap(jax.vmap(env.step))(state, jnp.array([[28, 2**32 + 28]] * 2), keys)\n"
        "assert state.terminated.tolist() == [[False, True]] * 2 and state.rewards.dtype == 'float32'\n"
        "assert len({tuple(game.deck) for game in state.games()}) == 4\n"
    )
    variables = {"JAX_ENABLE_X64": "1", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    subprocess.run([sys.executable, "-c", program], env=os.environ | variables, check=True)
