"""Finds a run's algorithm: one of Huerta's, a user's learner, or a copy of `train/ppo.py`."""

import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.loading.names import CONFIG_FILE
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.storage.files import read_document
from train.migrations import BEFORE_UPGRADE
from train.ppo_setup.settings import PpoSettings
from train.runs.folder import RunFolder
from train.runs.settings import ALGORITHMS, Settings, algorithm_named

if TYPE_CHECKING:
    from train.runs.learner import Learner

Algorithm = str | Plugin
OWN = {name: Path(__file__).resolve().with_name(f"{name}.py") for name in ALGORITHMS}


def folder_to_resume(given: Data, file: str | os.PathLike[str] | None) -> RunFolder | None:
    out = given.get("out") or (_settings_in(file).get("out") if file else None)
    return RunFolder(Path(out).expanduser()) if isinstance(out, str | Path) else None


def algorithm_for(given: Data, file: str | os.PathLike[str] | None, resume: bool) -> Algorithm:
    """`given` beats the config file, which beats the run that is resumed."""
    named = given.get("algorithm") or (_settings_in(file)["algorithm"] if file else None)
    folder = folder_to_resume(given, file) if resume else None
    kept = folder and folder.path / BEFORE_UPGRADE / CONFIG_FILE
    configs = [file, *([folder.config, kept] if folder else [])]
    if named and _as_own(named) == "ppo" and any(map(_looks_ahead, configs)):
        named = "td"  # `train/ppo.py` still opens what its earlier default wrote
    if folder is None or not folder.is_begun:
        return _as_own(named or ALGORITHMS[0])
    recorded = _settings_in(folder.config).get("algorithm")
    stored = _as_own(recorded or ALGORITHMS[0])
    if named is None and isinstance(stored, Plugin):
        with folder.running_no_code({}, []):
            stored.load()
    algorithm = _as_own(named or stored)
    # A run that names no algorithm is from a release that had only PPO and its copies.
    same = len({getattr(each, "object_name", each) for each in (algorithm, stored)}) == 1
    if not (same or (recorded is None and settings_type(algorithm) is PpoSettings)):
        was, wanted = (getattr(each, "name", each) for each in (stored, algorithm))
        raise InputError(
            f"the run in {folder.path} was trained by {was}, so {wanted} cannot resume it"
        )
    return algorithm


def _settings_in(file: str | os.PathLike[str]) -> Data:
    document = read_document(file)
    settings = Settings.settings_in(document)
    with document.locating_errors():
        return settings | {
            "algorithm": settings.get("algorithm") and _as_own(settings["algorithm"])
        }


def _looks_ahead(file: Any) -> bool:
    if not file or not Path(file).expanduser().is_file():
        return False
    is_td = _settings_in(file)["algorithm"] == "td"
    return is_td and read_document(file).data.get("algorithm") != "td"


def _as_own(given: Any) -> Algorithm:
    """A class from one of Huerta's own scripts goes by that script's name."""
    try:
        algorithm = algorithm_named(given)
    except InputError as error:
        raise error.within("algorithm") from None
    source = getattr(algorithm, "source", "")
    own = (k for k, file in OWN.items() if source == f"train.{k}" or Path(source).resolve() == file)
    return next(own, algorithm)


def settings_type(algorithm: Algorithm) -> type[Settings]:
    """PPO's settings need no torch, which takes seconds to import."""
    return PpoSettings if algorithm == "ppo" else learner_type(algorithm).Settings


def learner_type(algorithm: Algorithm) -> "type[Learner]":
    from train.runs.learner import checked_learner

    if isinstance(algorithm, str):
        return pkgutil.resolve_name(f"train.{algorithm}:{algorithm.upper()}")
    return checked_learner(algorithm.load(), algorithm.name)
