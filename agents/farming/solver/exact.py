"""Two-player Farming Dice, solved. Exact values ignore `max_turns`.

Every decision is a node, forced ones too. Its choices and their outcomes are listed by the
engine's own rules, with each face of the dice shown in turn in place of a roll.
"""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from farming_env import actions, rules
from farming_env.ruleset import Farming
from farming_env.state import BANK, STATE, TOKENS, Face
from tabletop.jit import Array, kernel, wide
from tabletop.log import new_logs

PLAYERS = 2
RESULTS = 3
"""The results are that seat 0 wins, that seat 1 wins, and that the bank wins."""
MAX_OUTCOMES = 250_000
_TIE = 1e-13
_TIE_BREAK = 1e-9

relist = Farming.kernels.relist


def _shapes() -> Iterator[Array]:
    """Yield a state for each way to lay out tokens and dice. `_keep_possible` keeps some."""
    splits = [(a, b, TOKENS - a - b) for a in range(TOKENS + 1) for b in range(TOKENS + 1 - a)]
    table = np.zeros((len(splits) ** 2, PLAYERS), STATE)
    for crop, counts in enumerate(zip(*itertools.product(splits, splits), strict=True)):
        table["piles"][:, :, [0, 1, BANK], crop] = np.array(counts)[:, None]
    table["seat"], table["playing"] = range(PLAYERS), PLAYERS
    # A die may show any face, or may have brought its crop to the roller already.
    for dice in itertools.product([*Face, "moved"], repeat=PLAYERS):
        states = table.ravel().copy()
        for crop, die in enumerate(dice):
            if isinstance(die, str):
                states["moved"][:, crop] = 1
            elif die != Face.BLANK:
                states["faces"][:, die] += 1
                states["crop_faces"][:, crop] = die == Face.CROP
        yield states


@kernel
def _keep_possible(states: Array, setups: Array, possible: Array) -> None:
    setup = setups[0]
    for node in range(len(states)):
        state = states[node]
        held, faces, moved = state.piles[state.seat], state.faces.sum(), state.moved.sum()
        if faces:
            holds_moved = held[0] >= state.moved[0] and held[1] >= state.moved[1]
            possible[node] = holds_moved and faces <= held.sum() - moved
        else:
            out = rules.must_go_out(state, 0) or rules.must_go_out(state, 1)
            possible[node] = held.sum() and not (moved or out or rules.is_over(state, setup))
        if possible[node]:
            relist(state, setup)


@kernel
def _list_outcomes(
    states: Array, setups: Array, logs: Array, after: Array, choices: Array, chances: Array
) -> int:
    """Number every node's legal actions in a row, and write each one's outcomes."""
    setup, log, count, choice = setups[0], logs[0], 0, 0
    for node in range(len(states)):
        for index in range(states[node].num_legal):
            action = wide(states[node].legal[index])
            dice = rules.dice_to_roll(states[node], setup) if action < actions.MOVE_CROP else 0
            for roll in range(rules.SIDES**dice):
                after[count] = states[node]
                state, sides = after[count], roll
                if dice:
                    for place in range(PLAYERS):
                        if (action >> place) & 1:
                            face = rules.face_on(sides % rules.SIDES)
                            rules.show_face(state, actions.pile_at(state, setup, place), face)
                            sides //= rules.SIDES
                    rules.end_turn_if_played(state, setup, log)
                else:
                    actions.apply(state, setup, action, log)
                choices[count], chances[count] = choice, 1 / rules.SIDES**dice
                count += 1
            choice += 1
    return count


def _keys(states: Array) -> Array:
    """Return one number for all that matters in a state."""
    digits = [states["piles"][:, :PLAYERS, :PLAYERS].reshape(-1, PLAYERS**2), states["seat"]]
    digits += [states["moved"][:, :PLAYERS], states["crop_faces"][:, :PLAYERS], states["faces"]]
    table = np.column_stack(digits)
    return table @ (TOKENS + 1) ** np.arange(table.shape[1])


class Solver:
    """A policy is an array with the probability of each choice, a node's choices in a row."""

    def __init__(self, ending: str) -> None:
        self.ruleset = ruleset = Farming.create(num_players=PLAYERS, ending=ending)
        shapes = np.frombuffer(bytearray(b"".join(each.tobytes() for each in _shapes())), STATE)
        possible = np.zeros(len(shapes), np.bool_)
        _keep_possible(shapes, ruleset.setups, possible)
        self._keys, distinct = np.unique(_keys(shapes[possible]), return_index=True)
        self.states = shapes[possible][distinct]
        self.start = int(self.nodes(ruleset.deal(0))[0])
        counts = self.states["num_legal"]
        self.node_of = np.repeat(np.arange(len(counts)), counts)
        self.first_choice = np.cumsum(counts) - counts
        self.action_of = self.states["legal"][
            np.arange(self.states["legal"].shape[1]) < counts[:, None]
        ]
        self.seat_of = self.states["seat"][self.node_of]
        self._list_outcomes()

    def _list_outcomes(self) -> None:
        after = np.empty(MAX_OUTCOMES, STATE)
        choices, chances = np.empty(MAX_OUTCOMES, np.int64), np.empty(MAX_OUTCOMES)
        logs = new_logs(1, on=False)
        count = _list_outcomes(self.states, self.ruleset.setups, logs, after, choices, chances)
        after, choices, chances = after[:count], choices[:count], chances[:count]
        going = after["playing"] > 0
        self._moves = sparse.csr_array(
            (chances[going], (choices[going], self.nodes(after[going]))),
            (len(self.node_of), len(self.states)),
        )
        won = after["won"][~going, :PLAYERS]
        results = np.where(won.any(axis=1), won.argmax(axis=1), PLAYERS)
        self._endings = np.zeros((len(self.node_of), RESULTS))
        np.add.at(self._endings, (choices[~going], results), chances[~going])

    def nodes(self, states: Array) -> Array:
        keys = _keys(states)
        found = np.searchsorted(self._keys, keys)
        assert np.array_equal(self._keys[found], keys), "a state that the solver does not know"
        return found

    def _under(self, policy: Array) -> tuple[sparse.csc_array, Array]:
        """Return I - P for the game under a policy, and each node's chances of ending at once."""
        choices = np.arange(len(policy))
        mix = sparse.csr_array((policy, (self.node_of, choices)))
        identity = sparse.eye_array(len(self.states))
        return (identity - mix @ self._moves).tocsc(), mix @ self._endings

    def values(self, policy: Array) -> Array:
        """Return (nodes, 3): the chance of each result."""
        system, endings = self._under(policy)
        return spsolve(system, endings)

    def visits(self, policy: Array) -> Array:
        """Return how often a game is expected to reach each node."""
        start = np.zeros(len(self.states))
        start[self.start] = 1.0
        return spsolve(self._under(policy)[0].T.tocsc(), start)

    def choice_values(self, values: Array) -> Array:
        """Return each choice's chance of a win for the seat that makes it.

        A roller who has lost may still choose whether the bank or the rival wins. A tiny term
        settles such ties against seat 1, which is the stronger seat.
        """
        results = self._moves @ values + self._endings
        own = results[np.arange(len(results)), self.seat_of]
        return own + _TIE_BREAK * (results[:, 0] - results[:, 1])

    def by_node(self, reduce: np.ufunc, by_choice: Array) -> Array:
        return reduce.reduceat(by_choice, self.first_choice)

    def uniform(self, allowed: Array) -> Array:
        """Return the policy that picks evenly among the allowed choices."""
        return allowed / self.by_node(np.add, allowed.astype(np.float64))[self.node_of]

    def improved(self, policy: Array, seats: list[int]) -> Array:
        """Let these seats change their choices until none can raise its own chance of a win."""
        free = np.isin(self.seat_of, seats)
        for _ in range(100):
            q_values = self.choice_values(self.values(policy))
            best = q_values >= self.by_node(np.maximum, q_values)[self.node_of] - _TIE
            better = np.where(free, self.uniform(best), policy)
            if np.array_equal(better, policy):
                return policy
            policy = better
        raise RuntimeError("policy iteration did not settle")

    @functools.cached_property
    def optimal(self) -> Array:
        """Each seat's policy is a best response to the other's."""
        return self.improved(self.uniform(np.ones(len(self.node_of))), [0, 1])

    def as_table(self, policy: Array) -> Array:
        """Return a policy as a table of shape (nodes, actions)."""
        table = np.zeros((len(self.states), actions.NUM_ACTIONS))
        table[self.node_of, self.action_of] = policy
        return table


@functools.cache
def solver_for(ending: str) -> Solver:
    return Solver(ending)
