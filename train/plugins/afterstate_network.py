"""`--network afterstates`: a policy that reads what its critic expects each move to gain."""

import numpy as np
import torch
from torch import nn

from agents.envs.batch import SeatedStep
from agents.nn.ppo.acceptance import Proposals
from agents.nn.ppo.actor import Actor
from agents.nn.ppo.prospects import Foresight, proposals_in
from agents.nn.soap import Soap
from tabletop.jit import Array
from tabletop.play.view import Views
from train.critic import annealed
from train.plugins.afterstate_critic import AfterstateCritic
from train.plugins.hooks import Games
from train.plugins.rollout import Rollout
from train.plugins.settings import PpoSettings

ANSWERS_BATCH = 512


class AfterstateNetwork(AfterstateCritic):
    """Shows an actor its prospects, and fits its model of answers to the rollout's offers."""

    _inputs: Array

    def __init__(self, config: PpoSettings, games: Games, actor: Actor) -> None:
        super().__init__(config, games, actor)
        self._actor = actor
        self._optimizer = Soap(actor.acceptance.parameters()) if actor.acceptance else None

    def optimizers(self) -> dict[str, torch.optim.Optimizer]:
        own = {"answers_optimizer": self._optimizer} if self._optimizer else {}
        return {**super().optimizers(), **own}

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        super().before_rollout(rollout, progress)
        self._sights = [Foresight(self._actor, part.ruleset) for part in self.games.parts]
        self._proposals: list[list[tuple[Array, Proposals]]] = [[] for _ in self.games.parts]
        """By table: the offers, with their places among the T * N decisions."""

    def network_inputs(self, games: Games, step: SeatedStep) -> SeatedStep:
        if self.step == len(self.gains):  # no value has to bootstrap these advantages
            return step._replace(observation=self._inputs)
        tables = [
            sight(part.views()) for sight, part in zip(self._sights, games.parts, strict=True)
        ]
        self._inputs, masks, self.trading[self.step] = map(
            np.concatenate, zip(*tables, strict=True)
        )
        self._observations = step.observation
        return step._replace(observation=self._inputs, action_mask=masks)

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        super().collect(games, actions)
        return {"real_observations": self._observations}

    def evaluate(self, table: int, views: Views) -> tuple[Array, Array]:
        """The actor expects an offer to gain as much as its chance of acceptance allows."""
        span = self.games.spans[table]
        at, actions = (self.step, span), self._actions[span]
        seen, chosen = (
            self._actor.fields.unpack(self._inputs[span]),
            (np.arange(len(views)), actions),
        )
        self.gains[at], self.values[at] = seen["gains"][chosen], seen["value"][:, 0]
        if "acceptance" not in seen:
            return seen["gains"], seen["gains"]
        self.accepted[at] = seen["acceptance"][chosen]
        if len(rows := np.flatnonzero(self.awaited[at])):
            gains = np.stack([seen["gains"][chosen], seen["others_gains"][chosen]], 1)
            made = proposals_in(self._actor, views.picked(rows), actions[rows], gains[rows])
            self._proposals[table].append((self.step * self.games.size + span.start + rows, made))
        return seen["gains"] * seen["acceptance"], seen["gains"]

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        return self.learn_answers(rng) | super().after_update(rng)

    def learn_answers(self, rng: np.random.Generator) -> dict[str, float]:
        batches, answered, device = [], ~self.awaited.ravel(), self._actor.device
        for part, made in zip(self.games.parts, self._proposals, strict=True):
            if not made:
                continue
            decisions = np.concatenate([decisions for decisions, _ in made])
            proposals = Proposals.joined([proposals for _, proposals in made])
            accepted = torch.from_numpy(self.accepted.ravel()[decisions]).to(device)
            order = torch.from_numpy(rng.permutation(np.flatnonzero(answered[decisions])))
            for offers in order.to(device).tensor_split(len(order) // ANSWERS_BATCH + 1):
                if len(offers):
                    batches.append((proposals.at(offers), part.ruleset, accepted[offers]))
        if not (batches and self._optimizer and self._actor.acceptance):
            return {}

        self._optimizer.param_groups[0]["lr"] = self.config.learning_rate * annealed(self._progress)
        losses = []
        for number in rng.permutation(len(batches)):
            proposals, ruleset, accepted = batches[number]
            logits = self._actor.acceptance(proposals, ruleset)
            loss = nn.functional.binary_cross_entropy_with_logits(logits, accepted)
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()
            losses.append(loss.item())
        share = torch.cat([accepted for *_, accepted in batches]).mean().item()
        return {"answers/loss": float(np.mean(losses)), "answers/accepted": share}
