"""Measures a learner as it trains, on seeds that neither training nor the final table uses."""

from agents.arena.evaluation import evaluate_under
from agents.loading import BotSource
from agents.network import Network
from agents.policy import Policy
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset
from train.config import TrainConfig
from train.report import headline

YARDSTICKS = ("random", "greedy", "heuristic")
ITSELF = "itself"
TIMES_A_RUN = 10


def company(ruleset: Ruleset) -> list[str]:
    """Whom an agent is measured among. The last is the one that counts."""
    return [*YARDSTICKS] * (ruleset.num_agents > 1) + [ITSELF] * ruleset.cooperative


def validate(network: Network, ruleset: Ruleset, config: TrainConfig, steps: int) -> Data:
    """Each figure with its interval. The seeds are the same every time, so that changes show."""
    agent, seed = Policy(config.env, network), derive_seed(config.seed, "validation")
    names, against = company(ruleset), {}
    for name in names:
        other: BotSource = agent if name == ITSELF else name
        games = config.eval_games // (2 if name == names[-1] else 12) + 1
        result = evaluate_under(ruleset, agent, other, games, seed)
        against[name] = [result[headline(result)], *result[f"{headline(result)}_ci"]]
    return {"steps": steps, "against": against, "score": against[names[-1]][0]}
