"""Minari's HDF5 layout, written whole or not at all, and read back.

Minari's own writer compresses nothing and runs in one process. So each worker packs its episodes into a small file of
the same layout, and their compressed bytes are only copied here.
"""

import contextlib
import hashlib
import io
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from peaktower.arena.datasets.episodes import Episode
from peaktower.evaluators.extras import install_advice

_ID = re.compile(r"([-\w]{2,}/)*[-\w]+-v(0|[1-9][0-9]*)")
# Minari takes any folder that holds this one for a dataset.
_DATA = "data"
_FILE = "main_data.hdf5"
# From this version of HDF5 on, an array of one chunk needs no index, which would be larger than an episode.
_LAYOUT = ("v110", "v110")
_LEAST_COMPRESSED_BYTES = 256
_STEPS, _INFOS = ("observations", "actions", "rewards", "terminations", "truncations"), ("action_mask", "action_values")


def require_minari() -> None:
    try:
        import h5py  # noqa: F401
        import minari  # noqa: F401
    except ImportError as error:
        raise ImportError(f"datasets need Minari and h5py ({error}): {install_advice('datasets')}") from None


def pack_episodes(episodes: Iterable[Episode]) -> bytes:
    import h5py

    with h5py.File(packed := io.BytesIO(), "w", libver=_LAYOUT) as file:
        for number, (arrays, metadata) in enumerate(episodes):
            group = file.create_group(str(number))
            group.attrs.update(metadata)
            for name, array in arrays.items():
                is_large = array.nbytes >= _LEAST_COMPRESSED_BYTES
                options = {"chunks": array.shape, "compression": "gzip"} if is_large else {}
                group.create_dataset(name, data=array, track_times=False, **options)
    return packed.getvalue()


def read_episodes(dataset: Any) -> Iterator[Any]:
    """A `MinariDataset`'s episodes, with their masks and values. Its own reader takes several times as long."""
    import h5py
    from minari import EpisodeData

    if dataset.storage.FORMAT != "hdf5" or len(dataset.observation_space.shape or ()) != 1:
        yield from dataset
        return

    def read(name: str) -> NDArray[Any]:
        stored = h5py.h5d.open(episode, name.encode())
        stored.read(h5py.h5s.ALL, h5py.h5s.ALL, array := np.empty(stored.shape, stored.dtype))
        return array

    with h5py.File(dataset.storage.data_path / _FILE) as file:
        for number in dataset.episode_indices:
            episode = h5py.h5g.open(file.id, b"episode_%d" % number)
            infos = {name: read(f"infos/{name}") for name in _INFOS if f"infos/{name}".encode() in episode}
            yield EpisodeData(id=number, infos=infos, **{name: read(name) for name in _STEPS})


class Draft:
    """A dataset that is being written, in a folder that Minari does not look into."""

    def __init__(self, folder: Path, env_spec: EnvSpec, spaces: gymnasium.Env[Any, Any]) -> None:
        import h5py
        from minari.dataset.minari_storage import MinariStorage

        folder.mkdir()
        self._storage = MinariStorage.new(folder / _DATA, spaces.observation_space, spaces.action_space, env_spec)
        self._file = h5py.File(folder / _DATA / _FILE, "w", libver=_LAYOUT)
        self.episodes = self.steps = 0

    def add(self, packed: bytes) -> None:
        import h5py

        with h5py.File(io.BytesIO(packed)) as part:
            for number in range(len(part)):
                part.copy(str(number), self._file, name := f"episode_{self.episodes}")
                metadata = self._file[name].attrs
                metadata["id"] = self.episodes
                self.episodes, self.steps = self.episodes + 1, self.steps + int(metadata["total_steps"])

    def finish(self, metadata: dict[str, Any]) -> None:
        import minari

        self.close()
        totals = {"total_episodes": self.episodes, "total_steps": self.steps, "dataset_size": self._storage.get_size()}
        self._storage.update_metadata(metadata | totals | {"minari_version": minari.__version__})

    def close(self) -> None:
        self._file.close()


def dataset_folder(dataset_id: str) -> Path:
    """Where the dataset of a new, well-formed id will lie."""
    from minari.storage import get_dataset_path

    if not isinstance(dataset_id, str) or not _ID.fullmatch(dataset_id) or _DATA in dataset_id.split("/"):
        raise ValueError(
            f"{dataset_id!r} is no dataset id: write NAME-vNUMBER, perhaps after a namespace of two or more letters "
            f"other than {_DATA!r}, as in tripeaks/heuristic-v0. MINARI_DATASETS_PATH chooses the folder"
        )
    if (folder := get_dataset_path(dataset_id)).exists():
        raise ValueError(
            f"the dataset {dataset_id} already exists in {folder}: raise its version, or remove it with `minari delete`"
        )
    for namespace in Path(dataset_id).parents[:-1]:
        if (get_dataset_path(str(namespace)) / _DATA).exists():
            raise ValueError(f"{namespace} is a dataset, so it cannot be the namespace of {dataset_id}")
    return folder.absolute()


@contextlib.contextmanager
def drafting(dataset_id: str, env_spec: EnvSpec, spaces: gymnasium.Env[Any, Any]) -> Iterator[Draft]:
    """A draft for the caller to `finish`. It then takes its place in one move; after an error nothing is left."""
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    # Named after the id, so that the next try finds what a kill has left.
    hidden = get_dataset_path().absolute() / f".peaktower-{hashlib.sha256(dataset_id.encode()).hexdigest()[:16]}"
    hidden.mkdir(exist_ok=True)
    try:
        lock = filelock.FileLock(hidden / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another process is writing the dataset {dataset_id}") from None
    try:
        with lock:
            shutil.rmtree(hidden / "draft", ignore_errors=True)
            with contextlib.closing(Draft(hidden / "draft", env_spec, spaces)) as draft:
                yield draft
            if (namespace := dataset_id.rpartition("/")[0]) and namespace not in list_local_namespaces():
                create_namespace(namespace)
            (hidden / "draft").rename(dataset_folder(dataset_id))
    finally:
        shutil.rmtree(hidden, ignore_errors=True)
