"""A run's figures for TensorBoard."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter


class Log:
    """It writes on the caller's thread. TensorBoard's own writer has another, which dies when the disk is full."""

    def __init__(self, folder: Path, steps: int) -> None:
        folder.mkdir(exist_ok=True)
        self._file = folder / f"events.out.tfevents.{time.time():.6f}"
        self._append(file_version="brain.Event:2")
        # This hides what a stopped run logged after its last checkpoint.
        self._append(step=steps + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, steps: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=float(value)) for name, value in scalars.items()]
        self._append(step=steps, summary=Summary(value=values))

    def _append(self, **event: object) -> None:
        with self._file.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **event).SerializeToString())
