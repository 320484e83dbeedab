"""Runs over several seeds and settings, here or on a cluster, and their means with intervals."""

import contextlib
from collections.abc import Iterator

import numpy as np

from agents import cluster
from agents.arena.reports.tables import Page, Table, span
from agents.arena.statistics.intervals import mean_of
from tabletop.errors import for_shell, warn
from tabletop.rng import MAX_SEED
from tabletop.ruleset import Data
from tabletop.storage.json_files import read_json, reading_json
from tabletop.system.atomic import write_atomically
from train.runs.folder import RunFolder, with_stored_defaults
from train.runs.inputs import changes_since, history_in, inputs_of
from train.runs.learner import Learner
from train.runs.remote import train_on
from train.runs.report import headline
from train.runs.settings import Settings
from train.runs.single import dry_run, train
from train.runs.training import Training
from train.runs.validation import evaluation_opponents
from train.setting_types import by_name


def train_sweep(
    config: Settings, resume: bool, algorithm: type[Learner], ray: str | None
) -> Data | None:
    """Each run has a folder inside the main one. Return None if one was stopped."""
    settings = config.swept()
    for number, each in enumerate(settings):
        here = each if ray is None else each.model_copy(update={"device": "cpu"})
        Training(here, algorithm, resume)  # mistakes show here, before any folder is made
        dry_run(here, algorithm)
        if resume:
            _check_alike(config, number, each, algorithm)
    gpus = 0
    with contextlib.ExitStack() as stack:
        if ray is not None:
            connection = stack.enter_context(cluster.connected(ray))
            gpus = cluster.gpus_for(connection, {each.device for each in settings})
            cluster.check_room(connection, max(each.threads for each in settings), gpus)
        folder = stack.enter_context(RunFolder.open(config, resume))
        groups = [list(_runs(folder, number, each, config)) for number, each in enumerate(settings)]
        todo = [run for group in groups for run in group if not _is_finished(run)]
        if resume:
            count = sum(map(len, groups))
            print(
                f"{count - len(todo)} of the {count} runs had finished, and are reused", flush=True
            )
        if todo:
            folder.drop_results()
        in_turn = (train(run, RunFolder.of(run).is_begun, algorithm) for run in todo)
        if not (all(in_turn) if ray is None else train_on(ray, todo, algorithm, gpus)):
            print(f"For the whole sweep, add: --out {for_shell(folder.path)} --resume")
            return None
        given = by_name(config.sweep) or [{}]
        rows = [
            {"settings": changes, "derived": derived, **_across_seeds(group)}
            for changes, derived, group in zip(
                given, _derived(settings, given), groups, strict=True
            )
        ]
        table = _table(rows, config.seeds)
        remarks = [
            f"The runs of '{_label(row)}' differ in more than the seed: {', '.join(row['unlike'])}"
            for row in rows
            if row["unlike"]
        ]
        page = Page(folder.path.absolute().name, "", [table], remarks)
        write_atomically(folder.report, page.markdown())
        folder.write_results({"sweep": rows})
    table.show()
    for remark in remarks:
        warn(remark)
    return {"sweep": rows, "out": str(folder.path)}


def _runs(
    folder: RunFolder, number: int, settings: Settings, whole: Settings
) -> Iterator[Settings]:
    for offset in range(whole.seeds):
        seed = (settings.seed + offset) % (MAX_SEED + 1)
        name = f"setting-{number}-seed-{seed}" if whole.sweep else f"seed-{seed}"
        run = settings.model_copy(update={"seed": seed, "out": str(folder.path / name)})
        yield with_stored_defaults(run) if RunFolder.of(run).is_begun else run


def _check_alike(
    whole: Settings, number: int, settings: Settings, algorithm: type[Learner]
) -> None:
    """The runs that are still to train must learn from what the others did."""
    runs = list(_runs(RunFolder.of(whole), number, settings, whole))
    if not all(map(_is_finished, runs)):
        fresh = not all(RunFolder.of(run).checkpoint.exists() for run in runs)
        inputs = inputs_of(settings, algorithm, fresh)
        for run in runs:
            changes_since(RunFolder.of(run), run, inputs)


def _is_finished(run: Settings) -> bool:
    if not (file := RunFolder.of(run).results).exists():
        return False
    with reading_json(file) as results:
        spare = results["evaluations"][0]["games"] - run.eval_games  # games are rounded up
        return results["steps"] >= run.total_timesteps and 0 <= spare < run.ruleset().num_players


def _derived(settings: list[Settings], given: list[Data]) -> list[Data]:
    """Return, for each row, the settings that differ between rows though it did not give them."""
    rows = [by_name(dict(each) | each.ruleset().all_options()) for each in settings]
    shown = [key for key in rows[0] if key not in ("options", "players", "mix", "components")]
    keys = [key for key in shown if any(row[key] != rows[0][key] for row in rows)]
    named = [
        {*own, *(own.get("options") or ()), "num_players" * ("players" in own)} for own in given
    ]
    return [{k: row[k] for k in keys if k not in own} for row, own in zip(rows, named, strict=True)]


def _across_seeds(runs: list[Settings]) -> Data:
    evaluations = [read_json(RunFolder.of(run).results)["evaluations"] for run in runs]
    figure = headline(evaluations[0][0])
    histories = [history_in(RunFolder.of(run), run) for run in runs]
    known = set(histories[0]).intersection(*histories)
    return {
        "folders": [RunFolder.of(run).path.name for run in runs],
        "unlike": sorted(k for k in known if any(h[k] != histories[0][k] for h in histories)),
        "figure": figure,
        "across_runs": {
            name: _across(by_run, figure)
            # A run that an earlier release finished has only the reference bots, which come first.
            for name, *by_run in zip(evaluation_opponents(runs[0]), *evaluations, strict=False)
        },
    }


def _across(evaluations: list[Data], figure: str) -> Data:
    """Student's interval takes in the variance of training too. One run's has only its games'."""
    values = [evaluation[figure] for evaluation in evaluations]
    mean, interval = mean_of(np.array(values), 0 if figure == "win_rate" else -1, 1)
    alike = len(set(values)) == 1  # runs that agree by chance keep the interval of their games
    return {
        "mean": mean,
        "ci": evaluations[0][f"{figure}_ci"] if alike else interval,
        "runs": values,
    }


def _label(row: Data) -> str:
    settings = row["settings"] | row["derived"]
    return ", ".join(f"{key}={value}" for key, value in settings.items()) or "as given"


def _table(sweep: list[Data], seeds: int) -> Table:
    rows = [
        [
            *(_label(row), name, row["figure"].replace("_", " "), f"{a['mean']:.3f}"),
            *(span(a["ci"]), ", ".join(f"{x:.3f}" for x in a["runs"])),
        ]
        for row in sweep
        for name, a in row["across_runs"].items()
    ]
    title = f"The means across {seeds} runs" if seeds > 1 else "The results of 1 run"
    return Table(title, ["settings", "among", "figure", "mean", "95% interval", "runs"], rows)
