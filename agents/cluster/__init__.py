"""Runs tasks on a Ray cluster, and takes the user's bots along."""

import contextlib
import itertools
import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar
from unittest import mock

import cloudpickle

from agents.cluster.bundle import Bundle
from tabletop import package_version
from tabletop.errors import InputError, shown
from tabletop.system.extras import require

__all__ = ["connected"]

LOCAL = "local"
"""The address that starts Ray on this machine, and stops it afterwards."""
RETRIES = 5
"""A task is run again this many times after its worker has died."""

Item = TypeVar("Item")


@contextlib.contextmanager
def quiet_ray(loopback: bool) -> Iterator[Any]:
    """Import Ray. What is started inside has no usage statistics and no dashboard."""
    require("ray", "a cluster", "ray")
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if loopback:
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite its name, on Linux too
    with mock.patch.dict(os.environ, settings):
        import ray
        from ray._private import node, ray_constants

        # Even with both turned off, Ray would start the dashboard's process, which then asks the
        # cloud providers' metadata addresses where it is running. No setting stops that.
        with (
            mock.patch.object(node.Node, "start_api_server"),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", not loopback),
        ):
            yield ray


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield Ray, connected to `local`, `auto` or `HOST:PORT`. An open connection is reused."""
    if not isinstance(address, str):
        raise InputError(f"a Ray address is {LOCAL!r}, 'auto' or 'HOST:PORT', not {shown(address)}")
    host, _, port = address.removeprefix("ray://").rpartition(":")
    with quiet_ray(loopback=address == LOCAL or host in ("127.0.0.1", "localhost")) as ray:
        if ray.is_initialized():
            yield ray
            return
        try:
            if address not in (LOCAL, "auto"):  # Ray itself would try for minutes
                if not host or not port.isdecimal():
                    raise ValueError(f"an address is {LOCAL}, auto or HOST:PORT")
                socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
            own = {"include_dashboard": False} if address == LOCAL else {}
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **own)
        except (OSError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(f"cannot reach Ray at {shown(address)}: {error}") from None
        try:
            yield ray
        finally:
            ray.shutdown()


def gpus_for(ray: Any, devices: set[str]) -> int:
    """Return how many GPUs a task must ask for. Ray hides them from one that asks for none."""
    if numbered := [name for name in sorted(devices) if name.startswith("cuda:")]:
        raise InputError(
            f"Ray chooses each run's GPU, so give cuda, not {numbered[0]}", ("device",)
        )
    return int("cuda" in devices or ("auto" in devices and "GPU" in ray.cluster_resources()))


def check_room(ray: Any, cpus: int, gpus: int = 0) -> None:
    """Ray would wait for ever. A cluster with no CPU at all is one that grows on demand."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if not any(node.get("CPU") for node in nodes):
        return
    if not (able := [node for node in nodes if node.get("GPU", 0) >= gpus]):
        raise InputError("no node of the cluster has a GPU", ("device",))
    if (largest := max(node.get("CPU", 0) for node in able)) < cpus:
        raise InputError(f"--threads is {cpus}, and the largest node has {largest:g} CPUs")


def spread(
    address: str,
    task: Callable[[Item], Any],
    items: Iterable[Item],
    bundle: Bundle,
    at_once: int | None = None,
    cpus: int = 1,
    gpus: int = 0,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Item, Any]]:
    """Yield each item with what `task` returns for it, in any order. A task may run twice.

    `meanwhile` is called about once a second.
    """
    packed = cloudpickle.dumps(task)
    with connected(address) as ray:
        remote = ray.remote(
            num_cpus=cpus, num_gpus=gpus, max_retries=RETRIES, scheduling_strategy="SPREAD"
        )(_run)
        shared, waiting = (package_version(), ray.put(bundle), ray.put(packed)), iter(items)
        running: dict[Any, Item] = {}
        try:
            while True:
                room = at_once or 2 * max(int(ray.cluster_resources().get("CPU", 0)), 1)
                for item in itertools.islice(waiting, max(room - len(running), 0)):
                    running[remote.remote(*shared, item)] = item
                if not running:
                    return
                for done in ray.wait(list(running), timeout=1)[0]:
                    yield running.pop(done), _result(ray, done)
                meanwhile()
        finally:
            for reference in running:
                ray.cancel(reference, force=True)


def _result(ray: Any, reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise InputError(f"on a worker: {error.cause}") from None
        if "No module named" in str(error):
            problem = str(error).strip().splitlines()[-1]
            raise InputError(f"a worker lacks a package that this machine has: {problem}") from None
        raise
    except ray.exceptions.RayError as error:
        problem = "a bot crashes it, memory runs out, or the cluster has gone"
        raise InputError(f"a worker died again and again: {problem}") from error


def _run(version: str, bundle: Bundle, task: bytes, item: Any) -> Any:
    if package_version() != version:
        raise InputError(f"it has Huerta {package_version()}, not {version}")
    bundle.deliver()
    return cloudpickle.loads(task)(item)
