"""People's questions to the adviser. Each has one at a time, so that nobody can keep the adviser from the others."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

Answer = TypeVar("Answer")


class Questions:
    def __init__(self) -> None:
        self._open: dict[int, tuple[object, asyncio.Task[Any]]] = {}

    async def ask(self, person: int, advise: Callable[..., Coroutine[Any, Any, Answer]], *about: object) -> Answer:
        """A question that is asked again, as after a reload, shares the first one's answer. Another waits for it."""
        question = advise, about
        while (earlier := self._open.get(person)) and earlier[0] != question:
            await asyncio.wait([earlier[1]])
        if person not in self._open:
            task = asyncio.create_task(advise(*about))
            task.add_done_callback(lambda _: self._open.pop(person))
            self._open[person] = question, task
        return await asyncio.shield(self._open[person][1])
