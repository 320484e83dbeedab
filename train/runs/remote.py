"""Trains the runs of a sweep on a Ray cluster."""

import contextlib
import io
import tempfile
from pathlib import Path

import cloudpickle

from agents import cluster
from agents.cluster.bundle import Bundle
from agents.cluster.mailbox import Mailbox
from agents.registry import entry_for
from agents.user_code.code import accepting_changes
from agents.user_code.importing import Plugin
from tabletop.errors import printable
from tabletop.system.atomic import write_atomically
from train.runs.folder import RunFolder
from train.runs.learner import Learner
from train.runs.settings import Settings
from train.runs.single import train

Files = dict[str, bytes]


def train_on(address: str, runs: list[Settings], algorithm: type[Learner], gpus: int) -> bool:
    """No disk need be shared: a run's files travel to its worker, and back at each checkpoint."""
    if not runs:
        return True
    bots = {bot for run in runs for bot in run.bots()}
    plugins = [plugin for run in runs for plugin in run.plugins().values()]
    fresh = [run for run in runs if not RunFolder.of(run).checkpoint.exists()]
    inits = {name: file for run in fresh for name, file in run.starting_files().items()}
    inits = {name: file for name, file in inits.items() if Path(name).is_absolute()}  # not shipped
    plugins += [each for each in [runs[0].algorithm] if isinstance(each, Plugin)]
    entry = entry_for(runs[0].env)
    bundle = Bundle.of(bots, entry.name, plugins, inits)
    # A worker can unpack the user's classes only once the bundle has brought their modules.
    packed = {str(run.out): cloudpickle.dumps((entry, algorithm, run.explicit())) for run in runs}
    cpus = max(run.threads for run in runs)
    print(f"Training {len(runs)} runs on Ray, with {cpus} CPUs each", flush=True)
    with cluster.connected(address) as ray:
        mailbox = Mailbox(ray)

        def collect() -> None:
            for out, files in mailbox.news().items():
                _unpack(files, Path(out))

        jobs = ((out, each, _files_in(Path(out)), mailbox) for out, each in packed.items())
        try:
            for (out, *_), files in cluster.spread(
                address, _train_in_worker, jobs, bundle, cpus=cpus, gpus=gpus, meanwhile=collect
            ):
                mailbox.forget(out)
                _unpack(files, Path(out))
                print(printable(f"Finished {out}"), flush=True)
        except KeyboardInterrupt:
            return False
        finally:
            collect()
    return True


def _train_in_worker(job: tuple[str, bytes, Files, Mailbox]) -> Files:
    """After a worker has died, the next one goes on from its latest checkpoint."""
    out, packed, files, mailbox = job
    _, algorithm, settings = cloudpickle.loads(packed)  # the entry registers its game
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        folder = Path(scratch) / Path(out).name
        _unpack(mailbox.latest(out) or files, folder)
        config = algorithm.Settings.parse(settings | {"out": str(folder)})

        def send() -> None:
            mailbox.put(out, _files_in(folder))

        with accepting_changes():  # they were judged before the run was sent
            results = train(config, RunFolder(folder).is_begun, algorithm, out, send)
        if results is None:
            raise SystemExit(1)  # the node is going down, and Ray gives the run to another
        return _files_in(folder)


def _files_in(folder: Path) -> Files:
    files = (each for each in folder.rglob("*") if each.is_file() and each.name[0] != ".")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def _unpack(files: Files, folder: Path) -> None:
    """An agent needs its checkpoint, and the results go last, since they mark a finished run."""
    run = RunFolder(folder)
    run.drop_results()
    for name in sorted(
        files, key=lambda name: (name == run.results.name, name == run.weights.name)
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name])
