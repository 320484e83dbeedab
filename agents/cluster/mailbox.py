"""Carries what a long task has done so far back from its worker, which may die at any time."""

from typing import Any


class Mailbox:
    """Keeps the latest value under each key, in a small process on the node that made it."""

    def __init__(self, ray: Any) -> None:
        strategy = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy
        here = strategy(ray.get_runtime_context().get_node_id(), soft=True)
        self._box = ray.remote(num_cpus=0, scheduling_strategy=here)(_Box).remote()

    def _ask(self, method: str, *arguments: Any) -> Any:
        import ray

        return ray.get(getattr(self._box, method).remote(*arguments))

    def put(self, key: str, value: Any) -> None:
        self._ask("put", key, value)

    def latest(self, key: str) -> Any:
        return self._ask("latest", key)

    def news(self) -> dict[str, Any]:
        """Return the values that were put since the last call."""
        return self._ask("news")

    def forget(self, key: str) -> None:
        self._ask("forget", key)


class _Box:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._unread: dict[str, Any] = {}

    def put(self, key: str, value: Any) -> None:
        self._values[key] = self._unread[key] = value

    def latest(self, key: str) -> Any:
        return self._values.get(key)

    def news(self) -> dict[str, Any]:
        news, self._unread = self._unread, {}
        return news

    def forget(self, key: str) -> None:
        self._values.pop(key, None)
        self._unread.pop(key, None)
