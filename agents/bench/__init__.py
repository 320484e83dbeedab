"""The Huerta benchmark. docs/protocol.md states it."""

from agents.bench.running import run

__all__ = ["run"]
