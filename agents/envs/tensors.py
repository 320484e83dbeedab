"""`agents.batch` with a device: games with bots seated, whose steps take and return tensors."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.bots.bargaining import changes_for
from agents.bots.base import Bot, label_of
from agents.bots.scripted import RuleBot
from agents.envs import gpu_kernels
from agents.envs.batch import SeatedBatch, SeatedStep
from agents.envs.core import Opponents
from agents.envs.gpu_kernels import NETWORK, PRECISION, Decisions, Script, Seats
from agents.envs.seating import CALLER
from agents.loading.pools import SELF
from agents.nn.policies.bot import Policy
from agents.nn.policies.network import Network, memory_size, narrowed, run_network, sample
from agents.nn.policies.shipped import ShippedAgent
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.kernels import Stream
from tabletop.play.gpu_batch import GpuBatch
from tabletop.play.gpu_kernels import Games
from tabletop.play.tensors import TensorBatch, TensorFinished, as_array
from tabletop.play.view import with_options
from tabletop.rng import derive_seed
from tabletop.ruleset import Ruleset


class SeatedTensorStep(NamedTuple):
    """A `SeatedStep`, as tensors."""

    observation: Tensor
    action_mask: Tensor
    seat: Tensor
    game_seed: Tensor
    rewards: Tensor
    seat_done: Tensor
    terminated: Tensor
    truncated: Tensor
    opponents: Tensor


class SeatedTensorBatch(TensorBatch):
    """A tensor holds no text, so a step's `opponents` has each seat's place in `labels`."""

    @property
    def labels(self) -> list[str]:
        """The bots' labels, and last "self", whose place is -1."""
        return [*map(label_of, self._host.seated.bots), SELF]

    def set_opponents(self, opponents: Opponents) -> None:
        """The new opponents apply to each row from its next game. They change `labels`."""
        self.host.seated.set_opponents(opponents, self._check_bots)

    def set_seating(self, labels: Any) -> None:
        """Give each row these seats from its next game on, as labels or as a step's `opponents`."""
        if isinstance(labels, Tensor):
            labels = np.array(self.labels)[as_array(labels)]
        self.host.seated.set_seating(labels, self._check_bots)

    def _check_bots(self, bots: list[Bot]) -> None:
        """Any bot can play on the CPU."""

    def look(self) -> SeatedTensorStep:
        """Return the decisions that wait, with no rewards."""
        return self._as_tensors(self.host.look())

    def _as_tensors(self, step: SeatedStep) -> SeatedTensorStep:
        bot_at = self._host.seated.arrays()["bot_at"].copy()
        return SeatedTensorStep(*map(self._tensor, step._replace(opponents=bot_at)))

    @property
    def finished(self) -> TensorFinished:
        finished, places = super().finished, {label: n for n, label in enumerate(self.labels)}
        places[SELF], labels = CALLER, finished.host.opponents
        numbers = np.array([places.get(label, CALLER) for label in labels.flat], np.int64)
        finished.opponents = self._tensor(numbers.reshape(labels.shape))
        return finished


def policy_of(bot: Bot, ruleset: Ruleset) -> Policy | None:
    """Return the policy of a bot, if it needs nothing but its network's pass."""
    policy = bot.policy(ruleset) if isinstance(bot, ShippedAgent) else bot
    if type(policy) is not Policy or memory_size(policy.network):
        return None
    reads_features = type(policy.network) is Network and policy.network.shape.kind == "shared"
    return None if reads_features else policy


def is_script(bot: Bot) -> bool:
    return isinstance(bot, RuleBot) and type(bot).act_batch is RuleBot.act_batch


def needing_the_cpu(bots: list[Bot], ruleset: Ruleset) -> list[str]:
    return [label_of(bot) for bot in bots if not (is_script(bot) or policy_of(bot, ruleset))]


class _SeatedNetwork(NamedTuple):
    policy: Policy
    network: torch.nn.Module
    """The policy's, on the GPU."""
    ruleset: Ruleset
    games: Games
    """The batch under the options that the network was trained with."""


class GpuSeatedBatch(GpuBatch, SeatedTensorBatch):
    """Scripts play inside a step's kernel. Networks decide between launches of that kernel, for
    which the step has to wait, to learn whose turn it is."""

    def __init__(self, games: SeatedBatch, device: torch.device, copy: bool = True) -> None:
        super().__init__(games, device, copy)
        self._check_bots(games.seated.bots)
        self._seed_luck()

    def _seed_luck(self) -> None:
        """A run that resumes has other luck than at its start, since its episodes are further."""
        stream = self._stream()
        seed = derive_seed(int(stream.seed), "luck", int(stream.episodes.sum()))
        self._luck = np.full(len(self), seed, np.uint64)

    def _pickled(self) -> list[str]:
        return [*super()._pickled(), "_luck"]

    def restart(self) -> None:
        self._seed_luck()
        super().restart()

    def _check_bots(self, bots: list[Bot]) -> None:
        if slow := needing_the_cpu(bots, self.ruleset):
            raise InputError(
                f"{', '.join(slow)} cannot play on a GPU, where only self, the compiled scripts "
                "and policy networks can; use device='cpu'"
            )

    # Moving the games between the host and the GPU.

    def _stream(self) -> Stream:
        return self._host.seated.stream

    def _live_arrays(self) -> dict[str, Array]:
        arrays = self._host.seated.arrays()
        own = {"bot_at": arrays["bot_at"], "own_seats": arrays["seats"], "luck": self._luck}
        return super()._live_arrays() | own

    def _send(self) -> dict[str, Any]:
        seated, ruleset = self._host.seated, self.ruleset
        choices, chances, kept = seated.seating_rule()
        live, bots = super()._send(), seated.bots
        scripts = [bot for bot in bots if is_script(bot)]
        thresholds = np.rint(PRECISION * chances.cumsum() / chances.sum()).astype(np.int64)
        script_of = [scripts.index(bot) if is_script(bot) else NETWORK for bot in bots]
        self._seats = Seats(
            bot_at=live["bot_at"],
            ended_bot_at=self._zeros("ended_bot_at", len(self) * self.num_players),
            own_seats=live["own_seats"],
            luck=live["luck"],
            choices=self._put("choices", choices),
            thresholds=self._put("thresholds", thresholds),
            one_opponent=seated.opponent_probs is not None,
            kept=self._put("kept", np.zeros(0, np.int64) if kept is None else kept),
            script_of=self._put("script_of", np.array([*script_of, NETWORK])),
        )
        self._scripts = tuple(self._script(n, bot) for n, bot in enumerate(scripts))
        pairs = zip(scripts, self._scripts, strict=True)
        rules = tuple((bot.rule.rate, script.scratches.dtype) for bot, script in pairs)
        every_move = (ruleset.macros.largest if ruleset.macros else ruleset).num_actions
        self._advance = gpu_kernels.advance_kernel(
            ruleset.kernels, ruleset.state_dtype, every_move, rules
        )
        policies = {number: policy_of(bot, ruleset) for number, bot in enumerate(bots)}
        self._networks = {n: self._network(n, policy) for n, policy in policies.items() if policy}
        self._rows = torch.arange(len(self), device=self.device)
        return live

    def _script(self, place: int, bot: Any) -> Script:
        changes = {} if bot.makes_counter_offers else changes_for(self.ruleset)
        rules = with_options(self.ruleset, **changes)
        arrays = Script(rules.setups, bot.weights_for(rules), bot.scratch_for(rules))._asdict()
        return Script(*(self._put(f"{name} {place}", array) for name, array in arrays.items()))

    def _network(self, number: int, policy: Policy) -> _SeatedNetwork:
        rules = with_options(self.ruleset, **policy.changes_for(self.ruleset))
        network = policy.network
        if next(network.parameters()).device.type != self.device.type:
            network = copy.deepcopy(network).to(self.device)
        games = self._games._replace(setups=self._put(f"setups of {number}", rules.setups))
        return _SeatedNetwork(policy, narrowed(network, [rules]), rules, games)

    # Playing.

    def _bot_at(self, name: str = "bot_at") -> Tensor:
        return self._memory[name].view(torch.int64).view(len(self), -1)

    def _new_step(self) -> SeatedTensorStep:
        return SeatedTensorStep._make([*super()._new_step(), torch.zeros_like(self._bot_at())])

    def _play(self, out: Any) -> None:
        arguments = self._games, self._gpu_stream, self._seats, self._scripts, out
        self._advance(self.device, len(self), *arguments)
        while self._networks and self._let_networks_decide(out.seat):
            self._advance(self.device, len(self), *arguments)
        self._show(out)

    @torch.no_grad()
    def _let_networks_decide(self, seats: Tensor) -> bool:
        """Write the moves of the networks whose turn it is, and tell whether there were any."""
        deciders = self._bot_at().gather(1, seats[:, None])[:, 0]
        deciders = deciders.masked_fill(self._games.refused > 0, CALLER)
        counts = torch.bincount(deciders - CALLER).tolist()
        _, *rows_by_bot = deciders.argsort(stable=True).split(counts)
        for number, rows in enumerate(rows_by_bot):
            if len(rows):
                self._games.moves[rows] = self._moves_of(self._networks[number], rows)
        return bool(rows_by_bot)

    def _moves_of(self, seated: _SeatedNetwork, rows: Tensor) -> Tensor:
        policy, network, rules, games = seated
        shown = Decisions(
            torch.zeros(len(rows), rules.observation_fields.size, device=self.device),
            rows.new_zeros(len(rows), (policy.macros or rules).num_actions, dtype=torch.bool),
            torch.zeros_like(rows),
        )
        show = gpu_kernels.show_kernel(rules.kernels, rules.state_dtype, 0)
        show(self.device, len(rows), games, rows, shown)
        log_probs = run_network(network, shown.observation, shown.action_mask).log_probs
        return sample(log_probs.softmax(1), policy.rng) if policy.samples else log_probs.argmax(1)

    def _show(self, out: Any) -> None:
        rules, shown = self.ruleset, Decisions(out.observation, out.action_mask, out.seat)
        show = gpu_kernels.show_kernel(rules.kernels, rules.state_dtype, self._floats)
        show(self.device, len(self), self._games, self._rows, shown)
        out.game_seed.copy_(self._memory["game_seeds"].view(torch.int64))
        out.opponents.copy_(self._bot_at())

    def look(self) -> SeatedTensorStep:
        self.raise_if_refused()
        self._to_gpu()
        self._show(out := self._zeroed_step())
        return out

    def _ended_on_gpu(self, rows: Tensor) -> TensorFinished:
        finished = super()._ended_on_gpu(rows)
        finished.opponents = self._bot_at("ended_bot_at")[rows]
        return finished
