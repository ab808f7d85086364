import numba
from numba.core import event

from peaktower.evaluators.compile_notice import CompileNotice


def compile_one(module):
    def double(number):
        return 2 * number

    double.__module__ = module
    assert numba.njit(double)(2) == 4


def test_a_long_wait_for_our_kernels_is_explained_once(caplog):
    with event.install_listener("numba:compile", CompileNotice(patience=0)):
        compile_one("builtins")
        assert not caplog.messages
        compile_one("peaktower.evaluators")
        assert "is compiling" in caplog.text
        told = len(caplog.messages)
        compile_one("peaktower.evaluators")
        assert len(caplog.messages) == told
