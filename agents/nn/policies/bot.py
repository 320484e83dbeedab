"""A trained network as a bot."""

import functools
import hashlib

import numpy as np
import torch
from torch import Tensor, nn

from agents.bots.bargaining import Bargaining, changes_for
from agents.bots.base import BuiltIn, Opinion
from agents.bots.memory import Remembering, SlotMemory
from agents.nn.policies.network import is_own, memory_size, narrowed, run_network, sample
from agents.nn.spec import Spec
from agents.nn.weights import tensor_bytes
from agents.user_code.code import Code
from tabletop.jit import Array
from tabletop.play.macros import NO_ACTION, Macros
from tabletop.play.view import Views
from tabletop.ruleset import Data, Ruleset
from tabletop.schema import checked_flag


class Policy(BuiltIn):
    """A policy plays its likeliest action or, with `sample=true`, draws one as in training.

    One that was trained with whole offers has `macros`, and still plays one action at a time.
    """

    macros: Macros | None = None
    bargaining = Bargaining()
    offers = True
    sends_at_once = False
    """A pickled policy of 0.2.0 draws each step of an offer anew, and goes on doing so."""

    def __init__(
        self, game: str, network: nn.Module, sample: bool = False, macros: Macros | None = None
    ) -> None:
        super().__init__(game)
        self.samples = checked_flag(sample, "sample")
        self.network, self.macros, self.sends_at_once = network, macros, macros is not None

    def fingerprint(self) -> str:
        parts = [tensor_bytes(each) for each in self.network.state_dict().values()]
        if not is_own(self.network):
            parts.append(Code.of(self.network).of_first_file.encode())
        return hashlib.sha256(b"".join(parts)).hexdigest()[:12]

    def _recall(self, views: Views, resumed: Array) -> Tensor | None:
        return None

    def _remember(self, views: Views, before: Tensor, after: Tensor) -> None:
        """A feed-forward network has nothing to remember."""

    def changes_for(self, ruleset: Ruleset) -> Data:
        """Return the options under which it sees these rules: those that it was trained with."""
        barred = {} if self.offers or not ruleset.macros else ruleset.macros.without_offers
        return changes_for(ruleset, *self.bargaining) | barred

    def _run(self, views: Views, remember: bool = False) -> tuple[Array, Array, Array]:
        """Return the log-probabilities, the values, and the action that each choice plays now."""
        network = self.prepared(views.ruleset, lambda rules: narrowed(self.network, [rules]))
        if changes := self.changes_for(views.ruleset):
            views = views.under(**changes)
        if self.macros:
            observations, masks, steps = self.macros.decisions(views)
        else:
            observations, masks = views.observations, views.action_masks
            steps = _own_steps(*masks.shape)
        device = next(self.network.parameters()).device
        memory = self._recall(views, resumed=steps[:, 0] == NO_ACTION)
        inputs = [torch.from_numpy(array).to(device) for array in (observations, masks)]
        with torch.no_grad():
            output = run_network(
                network, inputs[0], inputs[1], None if memory is None else memory.to(device)
            )
        if remember and memory is not None:
            self._remember(views, memory, output.memory.cpu())
        return output.log_probs.cpu().numpy(), output.values.cpu().numpy(), steps

    def _choose(self, views: Views) -> tuple[Array, Array]:
        log_probs, _, steps = self._run(views, remember=True)
        if self.samples:
            return sample(torch.from_numpy(log_probs).softmax(1), self.rng).numpy(), steps
        return log_probs.argmax(1), steps

    def act_batch(self, views: Views) -> Array:
        choices, steps = self._choose(views)
        return steps[np.arange(len(steps)), choices] if self.macros else choices

    def whole_moves(self, views: Views) -> tuple[Macros, Array] | None:
        if not (self.macros and self.sends_at_once):
            return None
        if views.action_masks[:, self.macros.give_up].any():  # an offer is open already
            return None
        return self.macros, self._choose(views)[0]

    def _by_action(self, probs: Array, steps: Array) -> Array:
        """Give each of the game's own actions the probability of all choices that begin with it."""
        if not self.macros:
            return probs
        totals, (rows, choices) = np.zeros_like(probs[:, : self.macros.first]), probs.nonzero()
        np.add.at(totals, (rows, steps[rows, choices]), probs[rows, choices])
        return totals

    def opinion(self, views: Views) -> Opinion:
        log_probs, values, steps = self._run(views)
        return Opinion(self._by_action(np.exp(log_probs), steps), values)

    def action_probabilities(self, views: Views) -> Array | None:
        if memory_size(self.network):
            return None
        log_probs, _, steps = self._run(views)
        if self.samples:
            return self._by_action(torch.from_numpy(log_probs).double().softmax(1).numpy(), steps)
        return self._by_action(np.eye(log_probs.shape[1])[log_probs.argmax(1)], steps)


@functools.lru_cache(4)
def _own_steps(rows: int, actions: int) -> Array:
    return np.broadcast_to(np.arange(actions), (rows, actions))


class RecurrentPolicy(Remembering, Policy):
    """A recurrent policy keeps one memory for each slot, which is one seat of one game."""

    def __init__(
        self, game: str, network: nn.Module, sample: bool = False, macros: Macros | None = None
    ) -> None:
        super().__init__(game, network, sample, macros)
        self.memories = SlotMemory((memory_size(network),))
        self._earlier: dict[int, Array] = {}
        """The steps of a whole offer are one decision, so each starts from the same memory."""

    def reset(self, slot: int) -> None:
        self.memories[slot] = 0.0
        self._earlier.pop(slot, None)

    def _recall(self, views: Views, resumed: Array) -> Tensor:
        memories = self.memories[views.slots]
        for row in np.flatnonzero(resumed):
            memories[row] = self._earlier.get(int(views.slots[row]), memories[row])
        return torch.from_numpy(memories)

    def _remember(self, views: Views, before: Tensor, after: Tensor) -> None:
        self.memories[views.slots] = after.numpy()
        if self.macros:
            self._earlier.update(zip(views.slots.tolist(), before.numpy(), strict=True))


def policy_for(spec: Spec, network: nn.Module, sample: bool = False, offers: bool = True) -> Policy:
    kind = RecurrentPolicy if memory_size(network) else Policy
    policy = kind(spec.game, network, sample, spec.macros_in_use)
    policy.bargaining, policy.offers = spec.bargaining, checked_flag(offers, "offers")
    return policy
