"""Telling a game from any other bytes, since JAX may hand in anything and the rules' kernels check nothing.

The sure test is to replay the game from its deck, which takes ten times as long as a step. So each state leaves with a
seal, a digest under a secret of this process, and only one whose seal does not fit is replayed. That is a state from a
checkpoint, or one that was changed. The secret has no other effect, and no bytes can be prepared to match it.
"""

import functools
import secrets
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from peaktower.envs.state import State
from peaktower.evaluators.cards import DECK_SIZE, NO_CARD
from peaktower.evaluators.casts import int64
from peaktower.evaluators.compiling import kernel
from peaktower.evaluators.intrinsics import copy_record

_SECRET, _SYMBOL = np.frombuffer(secrets.token_bytes(2048), np.uint8), "peaktower_seal_secret"
binding.add_symbol(_SYMBOL, _SECRET.ctypes.data)
_HALF = ir.VectorType(ir.IntType(32), 4)
_HALF_SIZE = 16
# The deals of so many keys have every pair of jokers that a mode allows.
_DEALS = 16


@intrinsic  # type: ignore[untyped-decorator]
def digest(typing_context: Any, record: Any) -> Any:
    """UMAC's hash NH of a record. Any two records collide under at most one secret in 2**32."""
    block, sums = 2 * _HALF_SIZE, ir.VectorType(cgutils.intp_t, _HALF.count)
    # The last block overlaps the one before it, and has a part of the secret to itself.
    starts = [*range(0, record.size - block, block), record.size - block]
    assert len(starts) * block <= len(_SECRET)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def half_at(base: Any, offset: int) -> Any:
            return builder.load(cgutils.pointer_add(builder, base, offset, _HALF.as_pointer()), align=1)

        secret = builder.module.globals.get(_SYMBOL) or ir.GlobalVariable(builder.module, ir.IntType(8), _SYMBOL)
        total = sums(None)
        for number, start in enumerate(starts):
            halves = [
                builder.zext(builder.add(half_at(args[0], start + at), half_at(secret, number * block + at)), sums)
                for at in (0, _HALF_SIZE)
            ]
            total = builder.add(total, builder.mul(*halves))
        lanes = [builder.extract_element(total, cgutils.int32_t(lane)) for lane in range(_HALF.count)]
        return functools.reduce(builder.add, lanes)

    return types.int64(record), emit


@intrinsic  # type: ignore[untyped-decorator]
def spare_record(typing_context: Any, like: Any) -> Any:
    """Room for a record of the same type, which lasts until the kernel returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, cgutils.intp_t, size=-(-like.size // 8))
        return builder.bitcast(room, args[0].type)

    return like(like), emit


@functools.cache
def replaying(rules: ModuleType) -> Callable[[State, State], bool]:
    @kernel(apart=True)
    def replays(state: State, template: State) -> bool:
        """Whether legal moves lead to these bytes from a deal with the template's settings."""
        game = spare_record(template)
        for key in range(_DEALS):
            copy_record(game, template)
            rules.deal(game, key)
            if not (_takes_deck(game, state) and 0 <= state.moves <= rules.MAX_MOVES):
                return False
            rules.start(game)
            while game.moves < state.moves and rules.is_legal(game, state.history[game.moves]):
                rules.play(game, int64(state.history[game.moves]))
            if digest(game) == digest(state):
                copy_record(state, game)  # so that even a collision lets only a game through
                return True
        return False

    return replays


@kernel
def _takes_deck(game: State, other: State) -> bool:
    """Put a game's cards in the order of another deck. Returns whether that has the same cards."""
    own = given = 0
    for place in range(DECK_SIZE):
        if game.deck[place] != NO_CARD:
            own |= 1 << game.deck[place]
            card = game.deck[place] = other.deck[place]
            given |= 1 << card if 0 <= card < DECK_SIZE else 0
    return own == given
