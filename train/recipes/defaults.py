"""Each recipe's defaults, and which settings cannot go together."""

from agents.envs.core import SELF
from agents.registry import Entry
from agents.user_code.importing import Plugin
from tabletop.errors import InputError
from tabletop.ruleset import Data

NOBODY = "none"
"""With this as its teacher, a run imitates no bot."""
SCRATCH = {
    "opponents": SELF,
    "lookahead": 0.0,
    "warm_start": 0.0,
    "num_envs": 2048,
    "n_steps": 24,
    "batch_size": 2048,
    "shuffle": False,
    "optimizer": "soap",
    "learning_rate": 0.008,
    "gae_lambda": 0.8,
    "ent_coef": 0.03,
    "vf_coef": 1.0,
}
"""These defaults of the scratch recipe are the same for every game and network."""
OFFERS_FROM = 0.5


def can_be_guided(entry: Entry) -> bool:
    return bool(entry.afterstates and entry.spec.features and "heuristic" in entry.yardsticks)


def has_answers(entry: Entry) -> bool:
    return bool(entry.afterstates and entry.afterstates.has_answers)


def defaults_for(entry: Entry, settings: Data, given: Data) -> Data:
    """Return the defaults that differ from those of the fields, which are the guided recipe's."""
    recipe = given.get("recipe", "guided" if can_be_guided(entry) else "scratch")
    defaults = {"recipe": recipe}
    if settings["init"] is not None:  # a teacher or an untrained critic would spoil its weights
        defaults |= {"teacher": NOBODY} | ({} if settings["init_critic"] else {"lookahead": 0.0})
    if recipe == "scratch":
        defaults |= SCRATCH | {
            "network": "structured" if entry.spec.structured else "standardised",
            "total_timesteps": entry.scratch_timesteps,
        }
        # The rest is on wherever the settings that were given allow it.
        run, offers = settings | defaults | given, entry.spec.macros is not None
        defaults["whole_offers"] = offers and not _against_whole_offers(run)
        defaults["offers_from"] = OFFERS_FROM if offers and run["init"] is None else 0.0
        own = not isinstance(run["network"], Plugin)  # a user's may value only its own seat
        defaults["central_critic"] = own and not _against_central_critic(run)
    return defaults


def aids_in(run: Data) -> list[str]:
    """Name the settings that bring a teacher or hand-made knowledge into a run."""
    used = {
        "warm_start": run["warm_start"] and run["teacher"] != NOBODY,
        "lookahead": run["lookahead"],
        "shaping": run["shaping"],
        "network": run["network"] == "shared",
    }
    return [key for key, value in used.items() if value]


def check_fit(entry: Entry, run: Data) -> None:
    """Refuse a setting that the game lacks the means for, or that another one rules out."""
    game, spec, network = entry.name, entry.spec, run["network"]
    if run["recipe"] == "guided" and not can_be_guided(entry):
        problem = f"guided needs a heuristic, features and afterstates, which {game} lacks"
        raise InputError(problem, ("recipe",))
    if network == "shared" and spec.features is None:
        raise InputError(f"shared reads features, and {game} has none", ("network",))
    if network == "structured" and spec.structured is None:
        raise InputError(f"{game} has no structured network; try standardised", ("network",))
    no_afterstates = None if entry.afterstates else f"needs afterstates, which {game} lacks"
    no_offers = None if spec.macros else f"{game} has no offers"
    for key, obstacle in {
        "lookahead": no_afterstates,
        "shaping": no_afterstates,
        "init_critic": None if run["lookahead"] else "needs lookahead above 0",
        "whole_offers": no_offers or _against_whole_offers(run),
        "offers_from": no_offers,
        "central_critic": _against_central_critic(run),
    }.items():
        if run[key] and obstacle:
            raise InputError(obstacle, (key,))
    if run["answers"] == "learned" and not (run["lookahead"] and has_answers(entry)):
        raise InputError("learned needs lookahead, and a game with offers", ("answers",))


def _against_whole_offers(run: Data) -> str | None:
    clashes = [key for key in aids_in(run) if key != "shaping"]
    return f"cannot go with {clashes[0]}, which takes offers step by step" if clashes else None


def _against_central_critic(run: Data) -> str | None:
    if run["network"] in ("shared", "mlp"):
        return "needs the structured or the standardised network, or yours if it values every seat"
    if run["reward"] or run["shaping"]:
        return "learns from the game's own rewards, so it cannot go with reward or shaping"
    return None
