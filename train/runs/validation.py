"""Measures a learner as it trains, on seeds that neither training nor the final table uses."""

from collections.abc import Sequence

from agents.arena.evaluation import evaluate_under
from agents.bots.base import Bot
from agents.loading.bots import BotSource, load, pinned
from agents.registry import entry_for
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset
from train.runs.report import headline
from train.runs.settings import Settings

ITSELF = "itself"
TIMES_A_RUN = 10


def reference_bots(config: Settings) -> list[str]:
    """Return whom every run of this game is measured among. The last one decides its score."""
    ruleset = config.ruleset()
    names = entry_for(config.env).reference_bots if ruleset.num_agents > 1 else []
    return [*names, ITSELF] if ruleset.cooperative else names


def evaluation_opponents(config: Settings) -> dict[str, Ruleset]:
    """Return the reference bots, and then the other bots that the run trains against.

    Each is met under the run's own rules or, if it cannot play those, under its mix entry's.
    """
    entry, own = entry_for(config.env), config.ruleset()
    met = dict.fromkeys(reference_bots(config), own)
    for name, ruleset in config.opponents_by_name() if own.num_agents > 1 else []:
        if (entry.built_in(name) or name) not in [entry.built_in(each) or each for each in met]:
            try:
                load(pinned(name, config.env), config.env).check(own)
                met[name] = own
            except ValueError:
                met[name] = ruleset
    return met


def validate(agent: Bot, config: Settings, steps: int) -> Data:
    """Return each figure with its interval. The seeds never change, so that progress shows."""
    seed = derive_seed(config.seed, "validation")
    decisive, against = reference_bots(config)[-1], {}
    for name, ruleset in evaluation_opponents(config).items():
        other: BotSource = agent if name == ITSELF else pinned(name, config.env)
        games = config.eval_games // (2 if name == decisive else 12) + 1
        result = evaluate_under(ruleset, agent, other, games, seed)
        against[name] = [result[headline(result)], *result[f"{headline(result)}_ci"]]
    return {"steps": steps, "against": against, "score": against[decisive][0]}


def named_as_before(validation: Data, earlier: Sequence[Data]) -> Data:
    """A resumed run's opponents have versioned names, but its curves keep those that they had."""
    names, figures = earlier[-1]["against"] if earlier else (), validation["against"].values()
    if len(names) != len(figures):
        return validation
    return validation | {"against": dict(zip(names, figures, strict=True))}
