"""What a run learns from beside its settings: its algorithm, plug-ins, bots and starting weights.

A run keeps every hash that each of them has had, so that no change passes unsaid.
"""

from agents import identity
from agents.registry import entry_for
from agents.user_code.importing import Plugin
from agents.user_code.locating import file_digest
from tabletop.errors import InputError, warn
from train.runs.checkpoint import Checkpoint
from train.runs.folder import RunFolder
from train.runs.learner import Learner
from train.runs.settings import Settings

History = dict[str, list[str]]
ANYWAY = "add --reuse-anyway if that makes no difference, or start a new run"


def inputs_of(config: Settings, algorithm: type[Learner], fresh: bool) -> dict[str, str]:
    """Return each input's hash. Only a `fresh` run reads its starting weights."""
    own = config.algorithm
    digests = {"algorithm": own.digest if isinstance(own, Plugin) else file_digest(algorithm)}
    digests |= {key: plugin.digest for key, plugin in config.plugins().items()}
    if named := sorted(bot for bot in config.bots() if not entry_for(config.env).built_in(bot)):
        digests |= identity.load_watched(named, config.env)[1]
    if fresh:
        digests |= {
            name: identity.digest_of(file) for name, file in config.starting_files().items()
        }
    return {name: digest for name, digest in digests.items() if digest}


def history_in(folder: RunFolder, config: Settings) -> History:
    exists = folder.checkpoint.exists()
    return Checkpoint.read(folder.checkpoint, config).about["notes"]["inputs"] if exists else {}


def extended(history: History, inputs: dict[str, str]) -> History:
    past = {name: history.get(name, []) for name in inputs}
    return history | {k: [*v, inputs[k]] for k, v in past.items() if v[-1:] != [inputs[k]]}


def check_unchanged(
    folder: RunFolder, config: Settings, inputs: dict[str, str], anyway: bool, pooled: bool = False
) -> None:
    """Another algorithm never resumes a run, and runs that are `pooled` must have like inputs.

    An edit to a plug-in or a bot may be a repair, so a single run goes on after a warning. So does
    a run of one of Huerta's own algorithms, whose files change with each release.
    """
    for name, digests in history_in(folder, config).items():
        if inputs.get(name, digests[-1]) != digests[-1]:
            source = dict(config).get(name, name)
            what = (
                f"the file of {getattr(source, 'name', source)}" if name in dict(config) else name
            )
            problem = f"{what} has changed since {folder.checkpoint} was written"
            if not anyway and (isinstance(source, Plugin) if name == "algorithm" else pooled):
                raise InputError(f"{problem}; {ANYWAY}")
            warn(problem)
