"""A Minari dataset that is whole at every moment, whatever stops its writer.

HDF5 cannot append safely. So episodes go into files that never change, `main_data.hdf5` holds
links to them, and that file and the metadata are replaced in one step each, in that order.
"""

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import minari
from gymnasium import Env
from gymnasium.envs.registration import EnvSpec
from minari.serialization import serialize_space

from agents.bots.language_model import without_delivery
from tabletop.ruleset import Data
from tabletop.storage.folders import ResultsFolder, Taken
from tabletop.storage.json_files import reading_json, write_json
from tabletop.system.atomic import write_atomically

_MAY_DIFFER = "huerta", "options"
"""The package's version may rise, and with it the options that a ruleset lists."""


class DatasetFolder(ResultsFolder):
    kind, manifest_name = "dataset", "data/metadata.json"
    advice = "choose another --name or --out"

    def __init__(self, root: Path, name: str, games: int) -> None:
        super().__init__(root / name)
        self.name, self._games = name, games
        self._namespaces = [root / each for each in Path(name).parents[:-1]]
        self._index = self.manifest_file.with_name("main_data.hdf5")

    def difference(self, about: Data) -> str | None:
        with reading_json(self.manifest_file) as metadata:
            stored, wanted = metadata.get("huerta", {}), json.loads(json.dumps(about))
            for each in (stored, wanted):
                each["bot"] = without_delivery(each.get("bot", ""))
            for key in wanted:
                if key not in _MAY_DIFFER and stored.get(key) != wanted[key]:
                    return key
            if not stored["options"].items() <= wanted["options"].items():
                return "options"
            episodes = int(metadata["total_episodes"])
        if episodes >= self._games:
            raise Taken(f"{self.path} exists already, with {episodes:,} episodes; {self.advice}")
        return None

    @property
    def is_unused(self) -> bool:
        """A writer may have stopped after its first episodes, and before their metadata."""
        first = self._index.with_name(f"episodes-{0:09}.hdf5")
        own = {first.parent, *((first, self._index) if first.exists() else ())}
        return not self.path.is_file() and set(self.path.rglob("[!.]*")) <= own

    def open(self, env: Env[Any, Any], about: Data, longest: int) -> int:
        """Return how many episodes are stored."""
        if self.is_begun:
            self.metadata = json.loads(self.manifest_file.read_bytes())
            return self.metadata["total_episodes"]
        game, _, version = about["version"].rpartition("_")
        arguments = {"game": game, "opponents": about["against"], **about["options"]}
        name = f"huerta/{game}-{version}"
        spec = EnvSpec(name, "agents:seat_env", max_episode_steps=longest, kwargs=arguments)
        self.metadata = {
            "total_episodes": 0,
            "total_steps": 0,
            "dataset_size": 0.0,
            "data_format": "hdf5",
            "jpeg_encoding": False,
            "observation_space": serialize_space(env.observation_space),
            "action_space": serialize_space(env.action_space),
            "env_spec": spec.to_json(),
            "dataset_id": self.name,
            "minari_version": minari.__version__,
            "algorithm_name": about["bot"],
            "description": f"{about['bot']} plays one seat of {about['version']}.",
            "huerta": about,
        }
        return 0

    def append(self, episodes: Sequence[tuple[Data, Data]]) -> None:
        """Stored episodes are passed over, so an interrupted call can be repeated."""
        first, folder = self.metadata["total_episodes"], self.manifest_file.parent
        if not (episodes := [each for each in episodes if each[1]["id"] >= first]):
            return
        name, content = f"episodes-{first:09}.hdf5", io.BytesIO()
        index = io.BytesIO(self._index.read_bytes() if first else b"")
        with h5py.File(content, "w") as file, h5py.File(index, "r+" if first else "w") as links:
            for arrays, about in episodes:
                group = file.create_group(f"episode_{about['id']}")
                group.attrs.update(about)
                group.update({key: each for key, each in arrays.items() if key != "infos"})
                group.create_group("infos").update(arrays["infos"])
                if links.get(group.name, getlink=True):
                    del links[group.name]
                links[group.name] = h5py.ExternalLink(name, group.name)
        folder.mkdir(exist_ok=True)
        for namespace in self._namespaces:
            if not (marker := namespace / "namespace_metadata.json").exists():
                write_json(marker, {})
        write_atomically(folder / name, content.getvalue())
        write_atomically(self._index, index.getvalue())
        grown = self.metadata | {
            "total_episodes": first + len(episodes),
            "total_steps": self.metadata["total_steps"]
            + sum(e[1]["total_steps"] for e in episodes),
            "dataset_size": round(self.metadata["dataset_size"] + len(content.getvalue()) / 1e6, 3),
        }
        write_json(self.manifest_file, grown)
        self.metadata = grown
