"""`--critic afterstates`: advantages from a critic that looks one move ahead by the rules."""

import copy
import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agents.envs.batch import SeatedStep
from agents.nn.lookahead.critic import Critic
from agents.nn.lookahead.offers import Scored
from agents.nn.lookahead.search import evaluate, imagined, look_ahead, own_share, reward_of
from agents.nn.policies.network import MASKED
from agents.nn.soap import Soap
from agents.nn.weights import put_weights
from tabletop.jit import Array
from tabletop.play.batch import Batch
from tabletop.play.view import Views
from tabletop.rng import derive_seed
from tabletop.ruleset import Ruleset
from train.ppo_setup.hooks.base import AuxiliaryLoss, Games, Hook
from train.ppo_setup.rollout import Minibatch, Rollout
from train.ppo_setup.settings import PpoSettings
from train.td_setup.settings import CriticSettings
from train.td_setup.trajectories import Trajectories

GAMES_AT_ONCE = 1400
"""The critic plays up to so many games at a table, and then learns from them."""
STRAGGLERS = 0.03
"""Its self-play stops when only this share of the games are left."""
TEMPERATURE = 0.005
"""A move that adds this much more to the chance of a win should be e times as likely."""


class AfterstateCritic(Hook):
    """Sets a rollout's advantages, and meanwhile fits its critic to games of its own.

    Its arrays are (T, N), as the rollout's are.
    """

    name = "critic_values"

    def __init__(self, config: PpoSettings, games: Games, critic: Critic) -> None:
        self.config, self.games, self.critic = config, games, critic
        self._settings = CriticSettings(learning_rate=config.critic_learning_rate)
        self._learner = copy.deepcopy(critic)
        """It learns in a copy, so that the rollout can read it meanwhile."""
        self._optimizer = Soap(self._learner.parameters())

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        return {"critic_optimizer": self._optimizer}

    def state_dict(self) -> dict[str, Any]:
        return self.critic.values.state_dict()

    def load_state_dict(self, state: dict[str, Any], source: Any = "the checkpoint") -> None:
        for critic in (self.critic, self._learner):
            put_weights(critic.values, state, source)

    # The advantages.

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        self._rollout, self._progress, self.step = rollout, progress, 0
        shape = rollout.actions.shape
        self.gains, self.expected, self.values = np.zeros((3, *shape), np.float32)
        """What each action adds to its seat's chance to win, what the policy expected to add,
        and the reward that the critic expects."""
        self.accepted = np.ones(shape, np.float32)
        """An offer's answer, which is 0 while it is `awaited`. 1 for any other action."""
        self.awaited, self.trading, self.turn_ends = np.zeros((3, *shape), np.bool_)
        self._learning: Future[dict[str, float]] | None = None
        if self.config.threads > 1:
            helper = ThreadPoolExecutor(1, initializer=torch.set_flush_denormal, initargs=(True,))
            self._learning = helper.submit(self._learn)
            helper.shutdown(wait=False)

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        self._actions, self._turns = actions, games.turns()
        if macros := games.ruleset.macros:
            self.awaited[self.step] = macros.are_offers(actions)
        gains = np.empty((games.size, games.ruleset.num_actions), np.float32)
        for rows, views in games.tables():
            gains[rows] = self._gains(views, rows)
        probs = self._rollout.probs.cpu().numpy()[:, : gains.shape[1]]
        self.expected[self.step] = (probs * np.nan_to_num(gains)).sum(1)
        if macros:
            gains[~np.isnan(gains[:, macros.give_up])] = np.nan  # no step of an offer is taught
        return {"move_gains": gains}

    def _gains(self, views: Views, games: Array) -> Array:
        """Note what one table's actions gain. Return the gains of all moves but offers, or NaN.

        A gain is measured from not trading or, in any other decision, from the best move.
        """
        critic, ruleset, at = self.critic, views.ruleset, (self.step, games)
        ahead, actions = look_ahead(critic, views), self._actions[games]
        standing = ahead.values[ahead.best(ahead.values)]
        self.trading[at] = trading = critic.values.is_trading(views.seen)
        unmoved = evaluate(critic, ruleset, views.seen[trading], views.seats[trading])
        standing[trading] = own_share(unmoved.probabilities, ruleset)
        values = ahead.by_move(ahead.values, self.games.spec.num_actions, np.nan)
        played = values[np.arange(len(actions)), actions]
        if len(rows := np.flatnonzero(self.awaited[at])):
            (worlds := imagined(views.picked(rows))).step(actions[rows])
            answers = worlds.afterstates(offers=False)
            accepted = answers.states[answers.moves == ruleset.macros.accept]
            played[rows] = evaluate(critic, ruleset, accepted, views.seats[rows]).probabilities[
                :, 0
            ]
            self.accepted[self.step, games[rows]] = 0.0
        self.gains[at] = np.nan_to_num(played - standing)
        self.values[at] = reward_of(standing, ruleset)
        return values[:, : ruleset.num_actions] - standing[:, None]

    def after_step(self, games: Games, step: SeatedStep) -> None:
        self.turn_ends[self.step] = step.terminated | step.truncated
        self.turn_ends[self.step] |= games.turns() != self._turns
        if macros := games.ruleset.macros:
            self._note_answers(macros.accept)
        self.step += 1

    def _note_answers(self, accept: int) -> None:
        """A bot answers an offer within the step, and a seat of the learner's at the next one."""
        if step := self.step:
            asked = self.awaited[step - 1] & ~self._rollout.restarts[step - 1].cpu().numpy()
            self.accepted[step - 1, asked] = self._actions[asked] == accept
            self.awaited[step - 1, asked] = False
        *_, answers = self.games.results()
        self.accepted[step, answers >= 0] = answers[answers >= 0]
        self.awaited[step, answers >= 0] = False

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        """An advantage is an action's real gain, plus that of its seat's later trading in the same
        turn, less the gain that the policy expected. No die falls in between, so it has little
        noise. The network's own value learns to copy the critic's."""
        totals, seats = self.gains * self.accepted, rollout.seats.cpu().numpy()
        later = np.zeros((self.games.size, self.games.num_players), np.float32)
        for step in reversed(range(len(totals))):
            own = np.arange(self.games.size), seats[step]
            later[self.turn_ends[step]] = 0.0
            totals[step] += later[own]
            later[own] = totals[step] * self.trading[step]
        rollout.advantages = torch.from_numpy(totals - self.expected)
        rollout.returns = torch.from_numpy(self.values)

    # The critic learns by TD(lambda). It plays every seat of its games and makes no offers, so
    # those games are quick, and do not depend on how good the policy is yet.

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        metrics = self._learning.result() if self._learning else self._learn()
        self.critic.values.load_state_dict(self._learner.values.state_dict())
        return {f"critic/{name}": value for name, value in metrics.items()}

    def _learn(self) -> dict[str, float]:
        from train.td import fit_values  # `train.parts` imports this module

        config, parts, progress, metrics = self.config, self.games.parts, self._progress, {}
        steps = round(progress * config.total_timesteps)
        rng = np.random.default_rng(derive_seed(config.seed, "critic", steps))
        for_each_game = config.critic_games * config.rollout_steps / 100
        iterations = math.ceil(for_each_game * config.num_envs / GAMES_AT_ONCE / len(parts))
        for _ in range(iterations):
            tables = []
            for part, sets in zip(parts, config.card_sets_by_part(), strict=True):
                draw = int(rng.integers(sets)) if sets else 0
                rules = config.with_drawn_cards(part.ruleset, sets, draw)
                count = math.ceil(for_each_game * len(part) / iterations)
                tables.append(self._self_play(rules, count, rng))
            metrics = fit_values(
                self._learner, self._optimizer, tables, self._settings, progress, rng
            )
        return metrics

    def _self_play(self, ruleset: Ruleset, count: int, rng: np.random.Generator) -> Trajectories:
        """A game that is cut off counts as lost by all, so that blocking seems no gain."""
        from train.td import explore

        seed = int(rng.integers(2**63))
        dealt = Batch(ruleset, count, seed, copy=False, events=False, threads=1, fields=[])
        dealt.reset()
        worlds = dealt.views().imagine(rng.integers(2**63, size=count))
        games, table = np.arange(count), Trajectories(ruleset)
        while len(games) > STRAGGLERS * count:
            ahead = look_ahead(self._learner, worlds.views(games))
            chosen = explore(ahead, ahead.values, self._settings, self._progress, rng)
            worlds.step(table.add_moves(games, Scored(ahead, ahead.values), chosen), games)
            done = worlds.done[games]
            returns = worlds.returns[games[done]]
            returns[worlds.truncated[games[done]]] = reward_of(np.zeros(()), ruleset)
            table.add_results(games[done], returns)
            games = games[~done]
        return table


class GainsLoss(AuxiliaryLoss):
    """Teaches a network the gains of the moves that it did not play, too.

    The loss is the cross-entropy to a softmax of those gains. Offers have no part in it.
    """

    def __init__(self, weight: float) -> None:
        super().__init__()
        self._weight = weight

    def forward(self, batch: Minibatch) -> Tensor:
        gains = batch.extras["move_gains"]
        unlisted = gains.isnan()
        targets = (gains / TEMPERATURE).masked_fill(unlisted, MASKED).softmax(1) * ~unlisted
        log_probs = batch.log_probs[:, : gains.shape[1]].masked_fill(unlisted, MASKED)
        batch.metrics["gains_loss"] = loss = -(targets * log_probs.log_softmax(1)).sum(1).mean()
        return self._weight * loss
