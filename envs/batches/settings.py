"""The settings of batches and environments as attributes, which can be read but never assigned in vain."""

from typing import Any


class Fixed:
    """An entry of its holder's `settings`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: Any, owner: type) -> Any:
        if holder is None:
            return self
        if self._name not in holder.settings:
            raise AttributeError(f"this {owner.__name__} has no setting {self._name!r}")
        return holder.settings[self._name]

    def __set__(self, holder: object, value: object) -> None:
        raise ValueError(f"{self._name} cannot be changed now: make a new one with {self._name}={value!r}")


class FixedSettings:
    """Every keyword that is settled when a batch or an environment is made."""

    __slots__ = ()

    mode, hand_size, full_board, all_open = Fixed(), Fixed(), Fixed(), Fixed()
    reward, history, lookahead, mask_in_observation = Fixed(), Fixed(), Fixed(), Fixed()
    on_illegal, autoreset, autoreset_mode, max_episode_steps = Fixed(), Fixed(), Fixed(), Fixed()
    towers, side_size, ranks, suits, open_hands = Fixed(), Fixed(), Fixed(), Fixed(), Fixed()
    cards, recall, afterstates, threads = Fixed(), Fixed(), Fixed(), Fixed()
