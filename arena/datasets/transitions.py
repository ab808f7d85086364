"""A dataset as flat arrays, which is what offline RL libraries train on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from peaktower.arena.datasets.storage import read_episodes, require_minari


@dataclass(frozen=True)
class Transitions:
    """N steps, episode after episode. Row n of every array belongs to the same step.

    Attributes:
        observations, next_observations: (N, size) `int8`, before the action and after it and any reply.
        action_masks, next_action_masks: (N, actions) booleans. The latter are all false after a termination.
        actions: (N,) `int64`.
        rewards: (N,) `float32`.
        terminations, truncations: (N,) booleans. One of them is true at each episode's last step.
        episodes: (N,) the id of the step's episode in the dataset.
        action_values: (N, actions) `float32`, with NaN for illegal actions and in episodes that have no values.
            `None` if no episode has any.
    """

    observations: NDArray[np.int8]
    action_masks: NDArray[np.bool_]
    actions: NDArray[np.int64]
    rewards: NDArray[np.float32]
    next_observations: NDArray[np.int8]
    next_action_masks: NDArray[np.bool_]
    terminations: NDArray[np.bool_]
    truncations: NDArray[np.bool_]
    episodes: NDArray[np.int64]
    action_values: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.actions)


def read_transitions(dataset: Any) -> Transitions:
    """All the steps of a dataset, with their action masks. It makes no environment, and downloads nothing.

    Args:
        dataset: The id of a dataset on this machine, or a `MinariDataset`, which may be filtered, split or combined.

    Raises:
        ImportError: The `datasets` extra is not installed.
        ValueError: There is no such dataset, it is empty, or it lacks its spaces or its episodes' action masks.
    """
    require_minari()
    import minari

    if not isinstance(dataset, minari.MinariDataset):
        local = minari.list_local_datasets()
        if not isinstance(dataset, str) or dataset not in local:
            known = ", ".join(local) or "none"
            raise ValueError(f"{dataset!r:.80} is neither a MinariDataset nor the id of one here; those are: {known}")
        if not {"observation_space", "action_space"} <= local[dataset].keys():
            raise ValueError(
                f"the dataset {dataset} does not store its spaces, so Minari would run the code that its `env_spec` "
                f"names to find them. If you trust that code, pass minari.load_dataset({dataset!r})"
            )
        dataset = minari.load_dataset(dataset)
    if not (total := dataset.total_steps):
        raise ValueError(f"the dataset {dataset.id} has no steps")
    columns, end = dict[str, NDArray[Any]](), 0
    for episode in read_episodes(dataset):
        start, end = end, end + len(episode)
        for name, rows in _columns(episode).items():
            if name not in columns:
                blank = np.nan if name == "action_values" else 0
                columns[name] = np.full((total, *rows.shape[1:]), blank, rows.dtype)
            columns[name][start:end] = rows
    return Transitions(**columns)


def _columns(episode: Any) -> dict[str, NDArray[Any]]:
    infos = episode.infos or {}
    if "action_mask" not in infos:
        raise ValueError(f"episode {episode.id} has no action masks; Minari's DataCollector needs record_infos=True")
    masks = infos["action_mask"].astype(bool)
    return {
        "observations": episode.observations[:-1],
        "action_masks": masks[:-1],
        "actions": episode.actions.astype(np.int64),
        "rewards": episode.rewards.astype(np.float32),
        "next_observations": episode.observations[1:],
        "next_action_masks": masks[1:],
        "terminations": episode.terminations,
        "truncations": episode.truncations,
        "episodes": np.full(len(episode), episode.id, np.int64),
        **({"action_values": infos["action_values"][:-1]} if "action_values" in infos else {}),
    }
