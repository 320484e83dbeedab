"""What a run learns from beside its settings: its algorithm, plug-ins, bots and starting weights.

A run keeps every hash that each of them has had, so that no change passes unsaid.
"""

from agents.loading import identity
from agents.registry import entry_for
from agents.user_code.code import ANYWAY, Code, refuse_or_note
from agents.user_code.importing import Plugin
from train.runs.checkpoint import Checkpoint
from train.runs.folder import RunFolder
from train.runs.learner import Learner
from train.runs.settings import Settings

History = dict[str, list[str]]


def inputs_of(config: Settings, algorithm: type[Learner], fresh: bool) -> dict[str, str]:
    """Return each input's hash. Only a `fresh` run reads its starting weights."""
    own = config.algorithm
    code = own if isinstance(own, Plugin) else Code.of(algorithm)
    digests: dict[str, str | None] = {"algorithm": code.digest}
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


def changes_since(folder: RunFolder, config: Settings, inputs: dict[str, str]) -> list[str]:
    """Refuse to go on with other code or opponents or, if changes are accepted, name them.

    Huerta's own algorithms change with each release, and go on.
    """
    changes, settings = [], dict(config)
    for name, digests in history_in(folder, config).items():
        source = settings.get(name)
        if isinstance(source, Plugin):
            what, same = f"the code of {source.name}", source.code.is_as_stored(digests[-1])
        else:
            what, same = name, name == "algorithm" or inputs.get(name, digests[-1]) == digests[-1]
        if not same:
            advice = f"{ANYWAY}, or else start a new run"
            refuse_or_note(f"{what} has changed since {folder.checkpoint} was written", advice)
            changes.append(f"a change to {what}")
    return changes
