"""The settings with which PPO trains a torch module."""

from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import nn

from peaktower.agents.loading import call_factory, named_code, split_options, weights_of
from peaktower.agents.networks.weights import Arrays
from peaktower.experiments.card_network import CardNetwork
from peaktower.experiments.module.checking import (
    InReturns,
    answers_of,
    check_module,
    check_same,
    exported,
    load_whole,
    some_positions,
)
from peaktower.experiments.ppo.settings import PpoSettings
from peaktower.experiments.runs.methods import CARD_NETWORK, names_module
from peaktower.experiments.runs.torch_state import under

#: The return that the loss counts as 1, and that a module learns to give as 1 unless it has a `value_unit`.
RETURN_UNITS = {"tripeaks": 300.0, "tower-poker": 1.0}


class Settings(PpoSettings):
    BOT_SETTINGS = (*PpoSettings.BOT_SETTINGS, "start_from")
    CODE_SETTINGS = ("network",)

    #: "cards" for `CardNetwork`, or `module:Class`. Its own arguments may follow, as in `nets:Mine@depth=3`.
    network: str = CARD_NETWORK
    #: Passed to the class, if it is given.
    width: int | None = Field(default=None, ge=2, le=4096)
    #: A run folder or a built-in bot with the same network, whose weights to begin from.
    start_from: str = ""

    #: The games of a rollout, each played to its end.
    envs: int = Field(default=256, ge=4, le=32_768)
    #: The λ of the values' targets. `gae_lambda` is that of the advantages.
    td_lambda: float = Field(default=0.8, ge=0, le=1)
    optimizer: Literal["soap", "adam"] = "soap"
    #: For a module that has `with_towers`: what a tower's result counts for in the advantages, beside the game's.
    #: It falls to 0 at the end of the run.
    tower_weight: float = Field(default=0, ge=0)
    #: Tower poker: the share of the games whose mode and variant are drawn at random.
    other_variants: float = Field(default=0, ge=0, le=1)

    @property
    def idle(self) -> dict[str, str]:
        alone = () if self.has_opponent else ("tower_weight", "other_variants")
        return super().idle | dict.fromkeys(alone, "it belongs to tower poker")

    def new_network(self) -> InReturns:
        """With fresh weights, from torch's generator."""
        source, options = split_options(self.network)
        kind = CardNetwork if source == CARD_NETWORK else named_code(str(source))
        module, unused = call_factory(
            self.game, kind, self.seed, options | ({"width": self.width} if self.width else {})
        )
        if not isinstance(module, nn.Module) or module is kind:
            raise ValueError("it must be a subclass of torch.nn.Module, or a function that makes one")
        if unused:
            raise ValueError(f"it takes no {' or '.join(unused)}")
        return InReturns(module, getattr(module, "value_unit", RETURN_UNITS[self.game]))

    def first_layers(self) -> Arrays:
        return weights_of(self.game, self.start_from).arrays if self.start_from else {}

    def check_start(self) -> None:
        views = some_positions(self.game, self.games[-1])
        try:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(0)
                network = self.new_network()
                check_module(network.module, self.game, views)
                if start := self.first_layers():
                    load_whole(network.module, start)
                exported(network, self.game, views)
        except Exception as error:  # a user's code may raise anything
            cause = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            raise ValueError(f"cannot train the network {self.network}: {cause}") from error

    def check_saved(self, saved: Arrays) -> None:
        with torch.random.fork_rng(devices=[]):
            network = self.new_network()
            answers_of(network, self.game, some_positions(self.game, self.games[-1]))  # for lazy layers
            load_whole(network.module, under("network", saved))
            if answers := under("answers", saved):
                check_same(network, self.game, answers)

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        if not names_module(self.network):
            raise ValueError(f'network must be "{CARD_NETWORK}" or module:Class, not {self.network!r}')
        if self.other_variants and self.trained_against:
            raise ValueError("other_variants needs self_play = 1, since a fixed opponent may not play them")
        return self
