"""Notices when something else has taken one of Huerta's package names. It imports none of them."""

import importlib.util
from pathlib import Path

MARK = b"Huerta's"
"""It is in each package's docstring. Another distribution may have written over that very file."""


def shadowed(package: str) -> str | None:
    """What is wrong, if `import package` would not find ours."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        problem = f"Huerta's package {package!r} is missing; did another package's removal take it?"
    elif not spec.has_location or MARK not in Path(spec.origin).read_bytes()[:200]:
        problem = f"Huerta's package {package!r} is shadowed by {spec.origin!r}."
    else:
        return None
    return f"{problem} Install Huerta in an environment of its own, and run it from another folder."
