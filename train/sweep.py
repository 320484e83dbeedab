"""Runs over several seeds and settings, here or on a cluster, and their means with intervals."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cloudpickle
import numpy as np
from scipy.special import stdtrit

from agents import cluster
from agents.arena.tables import Table, span
from agents.cluster.bundle import Bundle
from agents.registry import entry_for
from tabletop.errors import printable
from tabletop.files import read_json, write_atomically
from tabletop.rng import MAX_SEED
from tabletop.ruleset import Data
from train.config import TrainConfig
from train.ppo import PPO
from train.recipes import build, rehearse
from train.report import headline
from train.run import train
from train.run_folder import RunFolder
from train.setting_types import by_name, is_shipped, starting_file
from train.validation import company

Files = dict[str, bytes]


def train_sweep(
    config: TrainConfig, resume: bool, ray: str | None, algorithm: type[PPO]
) -> Data | None:
    """Each run has a folder inside the main one. Return None if one was stopped."""
    settings = config.swept()
    for each in settings:
        here = each if ray is None else each.model_copy(update={"device": "cpu"})
        build(here, algorithm, resume)  # mistakes show here, before any folder is made
        rehearse(here, algorithm)
    gpus = 0
    with contextlib.ExitStack() as stack:
        if ray is not None:
            connection = stack.enter_context(cluster.connected(ray))
            devices = {each.device for each in settings}
            gpus = cluster.gpus_for(connection, devices)
            cluster.check_room(connection, max(each.threads for each in settings), gpus)
        folder = stack.enter_context(RunFolder.open(config, resume))
        groups = [list(_runs(folder, number, each, config)) for number, each in enumerate(settings)]
        todo = [run for group in groups for run in group if not _is_finished(run)]
        if resume:
            count = sum(map(len, groups))
            print(
                f"{count - len(todo)} of the {count} runs had finished, and are reused", flush=True
            )
        if not (
            _train_here(todo, algorithm) if ray is None else _train_on(ray, todo, algorithm, gpus)
        ):
            print(printable(f"For the whole sweep, add: --out {folder.path} --resume"))
            return None
        summary = {
            "sweep": [
                {"settings": changes, **_across_seeds(group)}
                for changes, group in zip(by_name(config.sweep) or [{}], groups, strict=True)
            ]
        }
        table = _table(summary["sweep"], config.seeds)
        write_atomically(folder.report, f"# {table.title}\n\n{table.markdown()}\n")
        folder.write_results(summary)
    table.show()
    return summary | {"out": str(folder.path)}


def _runs(
    folder: RunFolder, number: int, settings: TrainConfig, whole: TrainConfig
) -> Iterator[TrainConfig]:
    for offset in range(whole.seeds):
        seed = (settings.seed + offset) % (MAX_SEED + 1)
        name = f"setting-{number}-seed-{seed}" if whole.sweep else f"seed-{seed}"
        yield settings.model_copy(update={"seed": seed, "out": str(folder.path / name)})


def _folder(run: TrainConfig) -> RunFolder:
    return RunFolder(Path(str(run.out)))


def _is_finished(run: TrainConfig) -> bool:
    results = _folder(run).results
    return results.exists() and read_json(results)["steps"] >= run.total_timesteps


def _train_here(runs: list[TrainConfig], algorithm: type[PPO]) -> bool:
    return all(train(run, _folder(run).is_begun, algorithm) is not None for run in runs)


def _train_on(address: str, runs: list[TrainConfig], algorithm: type[PPO], gpus: int) -> bool:
    """No disk need be shared: a run's files travel to its worker, and back when it has ended."""
    if not runs:
        return True
    bots = {bot for run in runs for bot in run.bots()}
    plugins = [plugin for run in runs for plugin in run.plugins().values()]
    fresh = [run for run in runs if not _folder(run).checkpoint.exists()]
    inits = {
        source: starting_file(source, run.ruleset(), critic)
        for run in fresh
        for source, critic in ((run.init, False), (run.init_critic, True))
        if source and not is_shipped(source)
    }
    entry = entry_for(runs[0].env)
    bundle = Bundle.of(bots, entry.name, plugins, inits)
    # A worker can unpack the user's classes only once the bundle has brought their modules.
    jobs = (
        (
            str(run.out),
            cloudpickle.dumps((entry, algorithm, run.explicit())),
            _files_in(_folder(run).path),
        )
        for run in runs
    )
    cpus = max(run.threads for run in runs)
    print(f"Training {len(runs)} runs on Ray, with {cpus} CPUs each", flush=True)
    try:
        for (out, *_), files in cluster.spread(
            address, _train_in_worker, jobs, bundle, cpus=cpus, gpus=gpus
        ):
            _unpack(files, Path(out))
            print(printable(f"Finished {out}"), flush=True)
    except KeyboardInterrupt:
        return False
    return True


def _train_in_worker(job: tuple[str, bytes, Files]) -> Files:
    out, packed, files = job
    _, algorithm, settings = cloudpickle.loads(packed)  # the entry registers its game
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        folder = Path(scratch) / Path(out).name
        _unpack(files, folder)
        config = TrainConfig.parse(settings | {"out": str(folder)})
        if train(config, RunFolder(folder).is_begun, algorithm, out) is None:
            raise SystemExit(1)  # the node is going down, and Ray gives the run to another
        return _files_in(folder)


def _files_in(folder: Path) -> Files:
    files = (each for each in folder.rglob("*") if each.is_file() and each.name[0] != ".")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _unpack(files: Files, folder: Path) -> None:
    """The results go last, since they mark a run as finished."""
    for name in sorted(files, key=lambda name: name == RunFolder(folder).results.name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])


def _across_seeds(runs: list[TrainConfig]) -> Data:
    results = [read_json(_folder(run).results)["evaluations"] for run in runs]
    figure = headline(results[0][0])
    return {
        "folders": [_folder(run).path.name for run in runs],
        "figure": figure,
        "across_runs": {
            name: _across(evaluations, figure)
            # A run that an earlier release finished has only the yardsticks, which come first.
            for name, *evaluations in zip(company(runs[0]), *results, strict=False)
        },
    }


def _across(evaluations: list[Data], figure: str) -> Data:
    """Student's interval takes in the luck of training too. One run's has only its games'."""
    values = [evaluation[figure] for evaluation in evaluations]
    mean, count, interval = float(np.mean(values)), len(values), evaluations[0][f"{figure}_ci"]
    if count > 1:
        half = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5)
        least = 0.0 if figure == "win_rate" else -1.0
        if half:  # runs that agree by chance keep the interval of their games
            interval = [max(mean - half, least), min(mean + half, 1.0)]
    return {"mean": mean, "ci": interval, "runs": values}


def _table(sweep: list[Data], seeds: int) -> Table:
    rows = [
        [
            ", ".join(f"{key}={value}" for key, value in each["settings"].items()) or "as given",
            *(name, f"{a['mean']:.3f}", span(a["ci"]), ", ".join(f"{x:.3f}" for x in a["runs"])),
        ]
        for each in sweep
        for name, a in each["across_runs"].items()
    ]
    runs = f"{seeds} runs" if seeds > 1 else "1 run"
    title = f"The {sweep[0]['figure'].replace('_', ' ')} across {runs}"
    return Table(title, ["settings", "among", "mean", "95% interval", "runs"], rows)
