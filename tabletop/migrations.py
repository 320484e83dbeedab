"""Finds what a stored pickle names in a module that has since moved.

A pickled environment opens without `agents`, so its rows stand here. The others are in
`agents/migrations.py`.
"""

import importlib
import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

MOVED = {
    "tabletop.batch": ["tabletop.play.batch"],
    "tabletop.macros": ["tabletop.play.macros"],
    "tabletop.pool": ["tabletop.play.pool"],
    "tabletop.rendering": ["tabletop.play.rendering"],
    "tabletop.selection": ["tabletop.play.selection"],
    "tabletop.view": ["tabletop.play.view"],
    "tabletop.worlds": ["tabletop.play.worlds"],
}


class Moves:
    """Makes an empty module under each old name, which looks its attributes up in today's.

    `moved` lists today's modules for each old one, and `renamed` maps `module:Name` to today's.
    """

    def __init__(self, moved: Mapping[str, list[str]], renamed: Mapping[str, str]) -> None:
        self._moved, self._renamed = moved, renamed

    def install(self) -> None:
        """Old names are searched last, so they never hide a real module."""
        sys.meta_path.append(self)

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        loader: Any = self
        if name not in self._moved:
            return None
        is_package = any(each.startswith(f"{name}.") for each in self._moved)
        return ModuleSpec(name, loader, is_package=is_package)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: self.find(module.__name__, name)

    def find(self, module: str, name: str) -> Any:
        if f"{module}:{name}" in self._renamed:
            return resolve_name(self._renamed[f"{module}:{name}"])
        for today in map(importlib.import_module, self._moved[module]):
            if name in vars(today):
                return vars(today)[name]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
