"""The networks that value a position. PPO's critic, TD learning and luck all use these."""

from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from agents.nn.network import checked_tensor, refuse_instance
from agents.nn.spec import Spec
from agents.user_code.importing import Plugin
from agents.user_code.running import blaming, fault
from tabletop.errors import InputError, shown
from tabletop.play.selection import all_fields, selection_of
from tabletop.ruleset import Ruleset
from tabletop.state import MAX_SEATS

SEATS, SEATS_V1 = "seats", "seats_v1"
"""A game's own network, with its newest inputs or with the first version of them."""
ABSENT = -30.0
"""A seat that cannot win has this logit."""
NOBODY_WINS = 3.0
"""The logit that nobody wins starts so far above 0 for a team, and below it among rivals."""


class Judgement(NamedTuple):
    """What a network makes of N positions. Seats are counted from the observer; N is last."""

    logits: Tensor
    """(players + 1, N): that each seat wins, and last that nobody does."""
    coming: Tensor | None = None
    """(players, N): the points that each seat will soon gain."""
    units: Tensor | None = None
    """(units, players, N): each seat's hidden layer, for the model of answers."""
    places: Tensor | None = None
    """(players, N): where each seat stands in `units`."""

    def units_by_place(self) -> Tensor:
        assert self.units is not None and self.places is not None
        return self.units.gather(1, self.places.expand(len(self.units), -1, -1))


class ValueNetwork(nn.Module):
    """A value network is given fields by name, each with the positions as its last axis."""

    units = 0
    conduct_size = 0
    version = 1
    """The version of its inputs. Stored weights depend on them, so a released one never changes."""

    def in_version(self, version: Any) -> "ValueNetwork":
        """Return a new network like this one, for weights that read another version."""
        problem = f"the weights read version {shown(version)} of the features"
        raise InputError(f"{problem}, and this Huerta has version {self.version}")

    def fields_for(self, ruleset: Ruleset) -> tuple[str, ...]:
        raise NotImplementedError

    def forward(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Judgement:
        raise NotImplementedError

    def points(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Tensor | None:
        """Return (players, N): each seat's points so far, in a game that has points."""
        return None

    def still_trading(self, seen: dict[str, Tensor]) -> Tensor | None:
        """Tell which positions it values as if no more were traded. It is not fitted to those."""
        return None

    def conduct(self, history: Tensor, partners: Tensor) -> Tensor:
        """Sum up, as (M, `conduct_size`), how these partners have dealt in M `offer_history`s."""
        return history.new_zeros(len(history), 0)


class FlatValues(ValueNetwork):
    """Holds a user's network, or a perceptron, that maps whole vectors (N, F) to logits (N, 7)."""

    def __init__(self, spec: Spec, source: Plugin | int) -> None:
        super().__init__()
        make: Any = source.load() if isinstance(source, Plugin) else None
        offers = spec.bargaining.offer_history
        ruleset = spec.rules.create(**{"offer_history": offers} if offers else {})
        self._names = tuple(getattr(make, "fields", None) or all_fields(ruleset))
        fields = selection_of(ruleset, self._names).fields
        if isinstance(source, int):
            hidden = nn.Linear(fields.size, source), nn.ReLU(), nn.Linear(source, source), nn.ReLU()
            self.inner: nn.Module = nn.Sequential(*hidden, nn.Linear(source, MAX_SEATS + 1))
            return
        refuse_instance(make)
        with blaming(make):
            self.inner = make(replace(spec, observation_fields=fields))
        if not isinstance(self.inner, nn.Module):
            raise fault(make, f"must make a torch.nn.Module, not {shown(self.inner)}")

    def fields_for(self, ruleset: Ruleset) -> tuple[str, ...]:
        return self._names

    def forward(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Judgement:
        vectors = torch.cat([each.flatten(0, -2) for each in seen.values()]).T
        with blaming(self.inner):
            returned = self.inner(vectors)
        logits = checked_tensor(self.inner, "logits", returned, (len(vectors), MAX_SEATS + 1)).T
        return Judgement(torch.cat([logits[: ruleset.num_players], logits[-1:]]))


class Block(nn.Module):
    """A linear layer that reads named groups of inputs, of which a table may lack some.

    Those that only variants have start at 0, so an agent ignores a variant that it never met.
    """

    def __init__(self, outputs: int, usual: dict[str, int], variants: dict[str, int]) -> None:
        super().__init__()
        sizes, count = usual | variants, sum(usual.values())
        starts = torch.tensor([0, *sizes.values()]).cumsum(0).tolist()
        self._columns = {k: range(at, at + sizes[k]) for k, at in zip(sizes, starts, strict=False)}
        self.weight = nn.Parameter(torch.randn(outputs, starts[-1]) * (1 / count) ** 0.5)
        self.weight.data[:, count:] = 0

    def forward(self, groups: dict[str, Tensor], *shape: int) -> Tensor:
        """Each group is (size, ...), and is broadcast to `shape`. The result is (outputs, ...)."""
        inputs = torch.cat([each.expand(len(each), *shape) for each in groups.values()])
        columns = [column for name in groups for column in self._columns[name]]
        return (self.weight[:, columns] @ inputs.flatten(1)).view(-1, *shape)


class SeatValues(ValueNetwork):
    """One set of weights reads every seat, and each seat's strength is its logit."""

    def __init__(self, width: int, usual: dict[str, int], variants: dict[str, int]) -> None:
        super().__init__()
        self.units = width // 2
        self.seat = Block(width, usual, variants)
        self.own = nn.Parameter(torch.randn(self.units, width) * (2 / width) ** 0.5)
        self.table = nn.Parameter(torch.randn(self.units + 1, width) * 0.3 * width**-0.5)
        self.head = nn.Parameter(torch.randn(2, self.units) * 0.03)

    def judged(
        self, groups: dict[str, Tensor], places: Tensor, in_play: Tensor | None = None
    ) -> Judgement:
        """The groups list the seats in any order. `places` (players, N) says where each is."""
        players, count = places.shape
        seats = self.seat(groups, players, count).relu_()
        if in_play is None:
            table = (self.table / players) @ seats.sum(1)
        else:
            table = self.table @ ((seats * in_play).sum(1) / in_play.sum(0).clamp(min=1))
        units = (self.own @ seats.flatten(1)).view(-1, players, count).add_(table[1:, None]).relu_()
        strength, coming = (self.head @ units.flatten(1)).view(2, players, count)
        if in_play is not None:
            strength = strength + ABSENT * (1 - in_play)
        logits = torch.cat([strength.gather(0, places), table[:1]])
        return Judgement(logits, coming.gather(0, places), units, places)


class Critic(nn.Module):
    """Gives each seat's chance to win. `network` is `SEATS`, "mlp" or a user's class."""

    def __init__(self, spec: Spec, network: str | Plugin, width: int, version: Any = None) -> None:
        super().__init__()
        if network in (SEATS, SEATS_V1) and spec.value_network:
            self.values: ValueNetwork = spec.value_network(width)
        else:
            self.values = FlatValues(spec, network if isinstance(network, Plugin) else width)
        if (version := 1 if network == SEATS_V1 else version) not in (None, self.values.version):
            self.values = self.values.in_version(version)

    @property
    def device(self) -> torch.device:
        return next(self.values.parameters()).device

    def judge(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Judgement:
        """A new team expects to lose. A hopeful one would put off every ending, and never win."""
        judgement = self.values(seen, ruleset)
        nobody = judgement.logits[-1:] + (NOBODY_WINS if ruleset.cooperative else -NOBODY_WINS)
        return judgement._replace(logits=torch.cat([judgement.logits[:-1], nobody]))

    def unpacked(self, observations: Tensor, ruleset: Ruleset) -> dict[str, Tensor]:
        """Split (N, F) into its fields. With the positions last, sums over seats are quick."""
        fields = selection_of(ruleset, self.values.fields_for(ruleset)).fields
        columns = observations.T.contiguous()
        return {name: columns[fields[name]].view(*shape, -1) for name, shape, _ in fields.table}
