"""Macro-actions: a game's offers as single actions, numbered after the game's own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.kernels import NO_ACTION
from tabletop.play.pool import Pool
from tabletop.play.view import Views
from tabletop.ruleset import FIRST_ROW, Offer, Ruleset, as_action
from tabletop.schema import checked_flag


@dataclass(frozen=True, eq=False)
class Macros:
    """A game whose offers take several actions each registers this, for `whole_offers=True`.

    Its `Kernels` have them too. It must stand under its `name` in the module of its `rewind`.
    """

    first: int
    """Macro-actions are numbered from here, after the game's own actions."""
    sequences: Array
    """(M, L): the game's actions that each one plays. `NO_ACTION` pads a row before its last."""
    rewind: Callable[[Array, Ruleset], tuple[Array, Array]]
    """For states in the midst of an offer, it returns those before the offer. It also returns
    (N, A): the game's action that each action or macro-action would play next, or `NO_ACTION`."""
    give_up: int
    """The action that drops an offer that no macro-action could have begun."""
    without_offers: dict[str, Any]
    """Under these options the game has no offers."""
    accept: int = NO_ACTION
    """The action that accepts an offer. Afterstates need it."""
    decline: int = NO_ACTION
    balances: Any = None
    """(M, resources): what each macro-action adds to its maker's hand, if it is accepted."""
    negotiation: Any = None
    """`(views)`: returns a record for each view of how the turn's bargaining stands."""
    resources: tuple[str, ...] = ()
    name: str = "WHOLE_OFFERS"
    larger: "Macros | None" = None
    """The same macro-actions under the same numbers, and then those of some larger offers."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "__module__", self.rewind.__module__)

    def __reduce__(self) -> str:
        """Copies and pickles refer to this object by name, since it holds compiled code."""
        return self.name

    @property
    def largest(self) -> "Macros":
        return self.larger or self

    @cached_property
    def num_actions(self) -> int:
        return self.first + len(self.sequences)

    @cached_property
    def partners(self) -> Array:
        """(M,): how many seats after its maker each offer's partner sits."""
        return self.sequences[:, 0] - self.sequences[0, 0] + 1

    @property
    def send(self) -> int:
        """The action that ends every offer."""
        return int(self.sequences[0, -1])

    @cached_property
    def first_actions(self) -> Array:
        """Each action and macro-action begins with this one of the game's own."""
        return np.r_[: self.first, self.sequences[:, 0]]

    def are_offers(self, actions: Array) -> Array:
        """Tell which actions put an offer to a partner: a whole one, or one that was drafted."""
        return (actions >= self.first) | (actions == self.send)

    def masks(self, pool: Pool, rows: Array) -> Array:
        masks = np.zeros((len(rows), self.num_actions), np.bool_)
        pool.ruleset.kernels.move_masks(pool.states, pool.ruleset.setups, rows, masks)
        return masks

    def masks_in(self, views: Views) -> Array:
        ruleset, masks = views.ruleset, np.zeros((len(views), self.num_actions), np.bool_)
        ruleset.kernels.move_masks(views.seen, ruleset.setups, np.arange(len(views)), masks)
        return masks

    def mask_of(self, game: Any) -> Array:
        """Return one `Game`'s legal moves, as int8."""
        ruleset, mask = game.ruleset, np.zeros((1, self.num_actions), np.bool_)
        ruleset.kernels.move_masks(game._states, ruleset.setups, FIRST_ROW, mask)
        return mask[0].view(np.int8)

    def step_in(self, game: Any, move: Any) -> None:
        """Play a move in one `Game`. Its record gets the game's own actions."""
        move, mask = as_action(move), self.mask_of(game)
        if 0 <= move < self.num_actions and mask[move]:
            for action in self._actions_of[move]:
                game.step(action)
        elif game.ruleset.forfeits and not game.done:
            game.forfeit()
        else:
            raise _illegal(move, mask)

    @cached_property
    def _actions_of(self) -> list[list[int]]:
        offers = [[each for each in row if each != NO_ACTION] for row in self.sequences.tolist()]
        return [[action] for action in range(self.first)] + offers

    def name_in(self, game: Any, move: Any) -> str:
        """Put a move of one `Game` into words, whether or not it is legal."""
        if not self.first <= (move := as_action(move)) < self.num_actions:
            return game.ruleset.checked_action_name(move, game._states[0])
        balance, players = self.balances[move - self.first].tolist(), game.ruleset.num_players
        give, get = (
            {
                name: max(side * count, 0)
                for name, count in zip(self.resources, balance, strict=True)
            }
            for side in (-1, 1)
        )
        steps = int(self.partners[move - self.first])
        words = Offer((game.seat + steps) % players, give, get, []).words()
        return (
            words
            if steps < players
            else f"{words.partition(' to seat')[0]} to absent seat +{steps}"
        )

    def checked(self, pool: Pool, rows: Array, actions: Array) -> Array:
        """An illegal action raises or, under `on_illegal="forfeit"`, becomes one that forfeits."""
        masks, known = self.masks(pool, rows), (actions >= 0) & (actions < self.num_actions)
        legal = known & masks[np.arange(len(rows)), actions * known]
        if not pool.ruleset.forfeits and not legal.all():
            first = legal.argmin()
            raise InputError(f"game {rows[first]}: {_illegal(actions[first], masks[first])}")
        return np.where(legal, actions, NO_ACTION)

    def step(self, pool: Pool, rows: Array, actions: Array) -> None:
        """Play an action or a macro-action in each row. A refusal changes no game."""
        self.play(pool, rows, self.checked(pool, rows, actions))

    def play(self, pool: Pool, rows: Array, actions: Array) -> None:
        """Play moves that are known to be legal."""
        pool.step(rows, actions, self.num_actions)

    def decisions(self, views: Views) -> tuple[Array, Array, Array]:
        """Return the observations and masks for an agent that makes whole offers, and its steps.

        Such an agent needs no queue to play one action at a time. In the midst of an offer it is
        shown the decision that opened it, with only the offers that fit what it has done since.
        """
        if not views.action_masks[:, self.give_up].any():  # no offer is open
            masks = self.masks_in(views)
            return views.observations, masks, np.broadcast_to(self.first_actions, masks.shape)
        states, steps = self.rewind(views.seen, views.ruleset)
        pool = Pool(views.ruleset, states)
        masks = self.masks(pool, pool.all_rows) & (steps != NO_ACTION)
        stuck = ~masks.any(axis=1)
        masks[stuck, self.give_up], steps[stuck, self.give_up] = True, self.give_up
        return pool.observe(pool.all_rows, views.seats), masks, steps


def _illegal(move: int, mask: Array) -> InputError:
    legal = ", ".join(map(str, np.flatnonzero(mask)))
    return InputError(f"illegal action {move}; with whole offers, the legal actions are: {legal}")


def macros_for(ruleset: Ruleset, whole_offers: Any) -> Macros | None:
    """Return what the keyword `whole_offers` asks for."""
    if not checked_flag(whole_offers, "whole_offers"):
        return None
    if ruleset.macros is None:
        raise InputError(f"{ruleset.name} has no offers", ("whole_offers",))
    return ruleset.macros
