"""PPO's defaults, where they depend on the game or on the settings that were given."""

from typing import Any

from agents.loading.pools import SELF
from agents.nn.spec import ENTITIES
from agents.registry import entry_for
from tabletop.ruleset import Data
from train.opponents.settings import LEAGUE
from train.ppo_setup.placement import is_on_nvidia, what_needs_the_cpu
from train.ppo_setup.starting import critic_to_start_with, network_to_start_from
from train.runs.settings import cores_to_use

AFTERSTATES, GAE = "afterstates", "gae"
NOBODY = "none"
"""With this as its teacher, a run imitates no bot."""
RELEASES = "0.2", "0.3"

OPPONENTS = f"{SELF}+2*heuristic"
"""A new policy may never beat `heuristic`, but in self-play somebody always wins."""
FOR_A_TEAM = {"min_advantage_std": 0.3}
"""A good team wins in almost every game, so its advantages are mostly noise."""
FOR_A_LEAGUE = {"num_envs": 16_384, "n_steps": 8}
"""Each snapshot decides for its share of the games in one call, which must not be small."""
FOR_A_GPU: Data = {"num_envs": 32_768, "n_steps": 32, "batch_size": 16_384, "width": 192}
FOR_A_GPU |= {"learning_rate": 0.002}
GPU_LENGTH = 30
"""A run whose games are on a GPU takes so many times as many steps."""
FOR_FINE_TUNING = {"learning_rate": 0.0005, "ent_coef": 0.02}

# Advantages from afterstates have little noise, so such a run is short.
FOR_THE_CRITIC = {"n_steps": 16, "learning_rate": 0.008, "ent_floor": 0.02, "num_envs": 1024}
FOR_THE_CRITIC |= {"batch_size": 1024, "n_epochs": 2, "ent_coef": 0.01, "vf_coef": 0.1}

GAE_IN_0_2 = {"optimizer": "adam", "learning_rate": 0.002, "vf_coef": 1.0, "n_steps": 32}


def ppo_defaults(config: Any, given: Data) -> Data:
    """`config` has the settings that were given, and the class's own defaults for the rest."""
    entry, ruleset = entry_for(config.env), config.ruleset()
    defaults: Data = {"whole_offers": entry.spec.macros is not None, "eval_games": 2000}
    if config.teacher != NOBODY or config.warm_start:
        defaults |= {"teacher": "heuristic", "warm_start": 0.05}
    started = network_to_start_from(config.init, ruleset) if config.init else {}
    defaults |= _network_and_critic(config)
    run = defaults | started | given

    imitates = run.get("warm_start") and run["teacher"] != NOBODY
    if run["network"] == "shared" or imitates:
        defaults["whole_offers"] = False  # both take offers step by step
    if run["critic"] == AFTERSTATES:
        defaults |= _with_afterstates(config)
    elif config.defaults_of == "0.2":
        defaults |= FOR_THE_CRITIC | GAE_IN_0_2
    else:
        defaults |= _model_free(config, run)
    if run["critic"] == GAE and ruleset.cooperative:
        defaults |= FOR_A_TEAM
    if config.defaults_of == "0.2":
        defaults |= dict.fromkeys(["gae_lambda", "value_lambda"], given.get("gae_lambda", 0.8))
        defaults["eval_games"] = 6000
    return defaults | started


def _network_and_critic(config: Any) -> Data:
    entry = entry_for(config.env)
    if config.defaults_of == "0.2":
        critic = AFTERSTATES if entry.has_afterstates and not config.reward else GAE
        return {"network": "mlp", "critic": critic}
    network = ENTITIES if entry.spec.policy_network else "mlp"
    return {"network": network, "critic": AFTERSTATES if config.init_critic else GAE}


def _model_free(config: Any, run: Data) -> Data:
    entry = entry_for(config.env)
    defaults: Data = {"total_timesteps": entry.ppo_timesteps, "num_envs": 1024}
    if config.ruleset().cooperative:  # all its steps are the team's own, and none is an offer
        defaults["total_timesteps"] //= 2
    elif "heuristic" in entry.reference_bots:
        defaults["opponents"] = OPPONENTS
    if not config.plugins() and not run.get("warm_start"):
        defaults["threads"] = cores_to_use(2)
    if config.opponents == LEAGUE:
        defaults |= FOR_A_LEAGUE
    if is_on_nvidia(config.device) and not what_needs_the_cpu(config, run):
        defaults |= FOR_A_GPU | {"threads": 1}
        defaults["total_timesteps"] *= GPU_LENGTH
    return defaults | (FOR_FINE_TUNING if config.init else {})


def _with_afterstates(config: Any) -> Data:
    defaults: Data = FOR_THE_CRITIC | {"threads": cores_to_use(2)}
    if config.init:
        defaults |= critic_to_start_with(config.init, config.ruleset())
    if config.init or config.init_critic:
        defaults["critic_learning_rate"] = 0.001
    return defaults
