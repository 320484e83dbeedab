"""Optional dependencies."""

import importlib.util

from tabletop.errors import InputError


def require(extra: str, purpose: str, *modules: str) -> None:
    """Say how to install an extra, if any of its modules is missing."""
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"{purpose} needs {' and '.join(missing)}. In Huerta's checkout, run: "
            f"pip install '.[{extra}]'"
        )
