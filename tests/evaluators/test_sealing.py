"""A patch of what kernels are compiled from is refused, whenever and wherever it is made."""

import gc
import importlib
import pickle
import sys
from unittest import mock

import cloudpickle
import pytest

from peaktower.agents import load
from peaktower.envs import TriPeaks, tripeaks
from peaktower.envs.tripeaks import rules
from peaktower.evaluators import kernel
from peaktower.evaluators.linking import Kernel
from peaktower.evaluators.sealing import SealedError


@pytest.mark.parametrize(
    "name",
    [
        "envs.tripeaks.rules.PLAY_POINTS",
        "envs.tripeaks.rules.RANKS",  # a copy
        "evaluators.cards.RANKS",  # its origin
        "envs.state.UNHIDDEN",  # from a module without kernels
        "envs.tripeaks.rules._LEFT_COVER",  # only a table is made from it
        "envs.tripeaks.rules.NEIGHBOURS",
        "envs.tripeaks.rules.play_points",
        "envs.tripeaks.rules.each_bit",
        "envs.tripeaks.rules",
        "envs.tower_poker.rules.TOWERS",
        "agents.tower_poker.heuristic.WEIGHTS",
        "arena.datasets.episodes.copy_record",
    ],
)
def test_assigning_or_deleting_is_refused_by_name(name):
    home, _, member = f"peaktower.{name}".rpartition(".")
    module = importlib.import_module(home)
    before = getattr(module, member)
    with pytest.raises(SealedError, match=f"{name} cannot be changed"), mock.patch.object(module, member, 1000):
        pass
    with pytest.raises(SealedError, match=name):
        delattr(module, member)
    assert getattr(module, member) is before


def test_a_kernel_that_has_run_is_not_replaced_in_silence():
    assert rules.play_points(20, 0) == 10
    with pytest.raises(SealedError, match="play_points"):
        rules.play_points = kernel(lambda slot, streak: 1000)
    with pytest.raises(SealedError, match="PLAY_POINTS"):
        rules.PLAY_POINTS *= 100


def test_a_table_cannot_be_changed_in_place():
    with pytest.raises(ValueError, match="read-only"):
        rules.NEIGHBOURS[0, 1] = 0
    assert rules.NEIGHBOURS[0].tolist() == [1, 12]


def test_reloading_is_refused_since_other_modules_keep_the_old_kernels():
    with pytest.raises(SealedError, match=r"tripeaks\.rules cannot be changed"):
        importlib.reload(rules)
    assert tripeaks.rules is rules and TriPeaks(0).legal_actions()


def test_all_that_any_kernel_reads_is_sealed():
    load("tripeaks", "best"), load("tower-poker", "best")
    gc.unfreeze()  # a table that an earlier test served has hidden the older objects from the collector
    functions = [each.py_func for each in gc.get_objects() if type(each) is Kernel]
    functions = [function for function in functions if function.__module__.startswith("peaktower.")]
    assert len(functions) > 200
    for function in functions:
        for name in function.__globals__.keys() & function.__code__.co_names:
            with pytest.raises(SealedError):
                setattr(sys.modules[function.__module__], name, object())


def test_a_sealed_module_still_travels_to_workers():
    assert pickle.loads(cloudpickle.dumps(lambda: rules))() is rules
