"""Monte Carlo search over a seat's information set, in compiled code.

Each simulation takes a determinization (the hidden cards and the dice, dealt afresh), tries a plan,
and plays the game out. All plans meet the same deals: these common random numbers cancel luck out
of their differences. The heuristic's opinion is the prior, and a plan leaves the race once it is
unlikely to be the best.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from agents.bots.bargaining import adapted
from agents.bots.base import BuiltIn
from agents.bots.scripted import TunedBot, count_best
from tabletop.jit import Array, Record, compiled, kernel, record_dtype, wide
from tabletop.kernels import Kernels
from tabletop.log import new_logs
from tabletop.play.view import Views
from tabletop.rng import branch
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_whole

MAX_PLANS = 48
MAX_STEPS = 8
ROUND = 16
"""Each plan is simulated this many times between two looks at the race."""
MAX_SIMULATIONS = 10**8

RACE = record_dtype(
    [
        ("count", np.int64),
        ("spread", np.float64),  # how far a plan's true value may be from its prior
        ("noise", np.float64),  # a guess at one simulation's variance, until there is data
        # By plan. The others' priors and results are measured against plan 0.
        ("length", np.int64, (MAX_PLANS,)),
        ("steps", np.int64, (MAX_PLANS, MAX_STEPS)),  # actions with no chance between them
        ("prior", np.float64, (MAX_PLANS,)),
        ("running", np.int64, (MAX_PLANS,)),
        ("total", np.float64, (MAX_PLANS,)),
        ("squares", np.float64, (MAX_PLANS,)),
        ("q_value", np.float64, (MAX_PLANS,)),
        ("error", np.float64, (MAX_PLANS,)),
    ]
)


@compiled
def begin_plan(race: Record, prior: float) -> None:
    race.length[race.count], race.prior[race.count] = 0, prior
    race.count += 1


@compiled
def extend_plan(race: Record, action: int) -> None:
    plan = race.count - 1
    race.steps[plan, race.length[plan]] = action
    race.length[plan] += 1


@compiled
def add_plan(race: Record, action: int, prior: float) -> None:
    begin_plan(race, prior)
    extend_plan(race, action)


@compiled
def add_rated_plans(
    state: Record, scratch: Record, race: Record, chosen: int, scale: float, floor: float
) -> None:
    """Add the chosen action, and then each other whose rating is near enough to its."""
    add_plan(race, chosen, 0.0)
    best, _ = count_best(state, scratch)
    for index in range(state.num_legal):
        prior = scale * (scratch.ratings[index] - best)
        if state.legal[index] != chosen and prior > floor:
            add_plan(race, wide(state.legal[index]), prior)


@compiled
def favourite(race: Record) -> int:
    """Return the plan with the best prior, which is played if nothing can be simulated."""
    best = 0
    for plan in range(race.count):
        if race.prior[plan] > race.prior[best] + 1e-6:
            best = plan
    return best


@compiled
def judge_race(race: Record, deals: int) -> int:
    """Weigh each plan's results against its prior, and stop the stragglers. Return the leader."""
    leader = 0
    for plan in range(1, race.count):
        if race.running[plan]:
            mean = race.total[plan] / deals
            variance = (race.squares[plan] - deals * mean * mean + 2 * race.noise) / (deals + 1)
            weight, prior_weight = deals / variance, 1 / race.spread**2
            total = weight + prior_weight
            race.q_value[plan] = (weight * mean + prior_weight * race.prior[plan]) / total
            race.error[plan] = total**-0.5
            if race.q_value[plan] > race.q_value[leader]:
                leader = plan
    for plan in range(1, race.count):
        upper_bound = race.q_value[plan] + 1.5 * race.error[plan]
        if plan != leader and upper_bound < race.q_value[leader] + 0.1 * race.spread:
            race.running[plan] = False
    return leader


class Search:
    """A search is the entry point for one game, which supplies:

    - `list_plans(state, setup, weights, scratch, race, luck)`: add the plans that are worth trying.
    - `play_out(state, setup, weights, scratch, seat, log)`: go on, and return the seat's reward.
      The state may wait at a forced move.
    """

    def __init__(
        self, kernels: Kernels, list_plans: Callable[..., None], play_out: Callable[..., float]
    ) -> None:
        play, imagine = kernels.play_once, kernels.imagine

        @kernel
        def search_rows(
            seen: Array,
            simulations: int,
            seed: Any,
            out: Array,
            setups: Array,
            weights: Array,
            scratches: Array,
            races: Array,
            worlds: Array,
            logs: Array,
        ) -> None:
            """`setups` holds the real one and one for playouts; `worlds` two states of scratch."""
            race, scratch, log = races[0], scratches[0], logs[0]
            for row in range(len(seen)):
                seat, luck = seen[row].seat, branch(seed, row)
                race.count = 0
                list_plans(seen[row], setups[0], weights[0], scratch, race, luck)
                for plan in range(race.count):
                    race.running[plan] = True
                    race.total[plan] = race.squares[plan] = race.q_value[plan] = 0.0
                leader, deals, left, running = favourite(race), 0, simulations, race.count
                while 1 < running <= left:
                    for _ in range(min(ROUND, left // running)):
                        worlds[0] = seen[row]
                        imagine(worlds[0], setups[0], branch(luck, deals))
                        deals, left, baseline = deals + 1, left - running, 0.0
                        for plan in range(race.count):
                            if race.running[plan]:
                                worlds[1] = worlds[0]
                                for step in range(race.length[plan]):
                                    play(worlds[1], setups[1], race.steps[plan, step], log)
                                reward = play_out(
                                    worlds[1], setups[1], weights[0], scratch, seat, log
                                )
                                baseline = reward if plan == 0 else baseline
                                race.total[plan] += reward - baseline
                                race.squares[plan] += (reward - baseline) ** 2
                    leader = judge_race(race, deals)
                    running = race.running[: race.count].sum()
                out[row] = race.steps[leader, 0]

        self.search_rows = search_rows


class SearchBot(BuiltIn):
    summary = "searches over deals and dice that fit what it sees; `mcts:simulations=N`"
    search: ClassVar[Search]
    guide: ClassVar[type[TunedBot]]
    """The heuristic that gives the priors."""
    default_simulations: ClassVar[int]

    def __init__(self, game: str, simulations: int | None = None) -> None:
        super().__init__(game)
        given = self.default_simulations if simulations is None else simulations
        self.simulations = checked_whole(given, 1, MAX_SIMULATIONS, "simulations")

    def simplify(self, setup: Record) -> None:
        """Change the rules that playouts use, to make them quicker."""

    def scratch_for(self, ruleset: Ruleset) -> Array:
        return self.guide(self.game).scratch_for(ruleset)

    def _tools(self, ruleset: Ruleset) -> tuple[Any, ...]:
        setups = ruleset.setups.repeat(2)
        self.simplify(setups[1])
        return (
            *(setups, self.guide(self.game).weights_for(ruleset), self.scratch_for(ruleset)),
            *(np.zeros(1, RACE), np.zeros(2, ruleset.state_dtype), new_logs(1, on=False)),
        )

    def act_batch(self, views: Views) -> Array:
        views = adapted(views)
        tools = self.prepared(views.ruleset, self._tools)
        actions = np.empty(len(views), np.int64)
        seed = np.uint64(self.rng.bit_generator.random_raw())
        self.search.search_rows(views.seen, self.simulations, seed, actions, *tools)
        return actions
