"""What any turn-based game needs. It knows no game: each one subclasses `Ruleset`."""

from importlib import metadata

from tabletop.migrations import MOVED, Moves

Moves(MOVED, {}).install()


def package_version() -> str:
    """Huerta's version, which results and stored files name."""
    try:
        return metadata.version("huerta")
    except metadata.PackageNotFoundError:
        return "not installed"
