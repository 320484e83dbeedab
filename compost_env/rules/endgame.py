"""Whether a team can still win, by a depth-first search of every move, die and draw.

The search plays the real rules. It leaves out only what is proved lost: by `is_hopeless`, or by
the same search of a *rich* copy of the game, in which every hand is always full.
"""

import enum
from collections.abc import Iterator

import numpy as np

from compost_env.rules import actions, chance, scoring
from compost_env.rules.state import (
    MAX_CARDS,
    NONE,
    ORGANICS_TO_END,
    STATE,
    Chance,
    Phase,
    Place,
    Setup,
    State,
)
from tabletop.jit import Array, Record, compiled, kernel, record_dtype, wide
from tabletop.log import new_logs
from tabletop.state import copy_record, steps_between

BUDGET = 1_200_000
"""The moves of a decision share so many positions, which take about half a second."""
LONG_DECK = 8
"""With more cards than this, a proof is short or out of reach, so a tenth of the budget will do."""
DEPTH, MEMORY = 1024, 2**19
ENRICH = 255
"""This move leads to the rich copy of a position."""
NODE = record_dtype(
    [
        ("key", np.int64),
        ("left", np.int64),  # the moves that are still to try, from the last one back
        ("is_rich", np.bool_),
        ("moves", np.uint8, (MAX_CARDS + 1,)),
        ("weights", np.uint8, (MAX_CARDS + 1,)),
    ]
)
ENTRY = record_dtype([("key", np.int64), ("verdict", np.int64)])


class Verdict(enum.IntEnum):
    OPEN = 0
    LOST = 1
    WINNABLE = 2


@compiled
def is_hopeless(state: State, setup: Setup) -> bool:
    """A bug can no longer be served, or the deck cannot last until the game's end."""
    later_turns = state.deck_size - (state.chance == Chance.CARD)
    fifth = ORGANICS_TO_END * setup.players
    for seat in range(setup.players):
        wait = steps_between(setup, state.active, seat)
        if wait == 0 and state.chance == Chance.BONUS_DIE:
            wait = setup.players
        room = ORGANICS_TO_END - state.num_composted[seat]
        fifth = min(fifth, wait + setup.players * (room - 1))
        if not scoring.is_served(state, setup, seat):
            menu = wide(state.menu[seat])
            cards = scoring.count_on_menu(state, setup, menu, Place.DECK.value)
            cards += scoring.count_on_menu(state, setup, menu, Place.TABLE.value)
            if not cards or not room or wait > later_turns:
                return True
    return fifth + (setup.players - 1 if setup.last_round else 0) > later_turns


@compiled
def add_move(node: Record, move: int) -> None:
    node.moves[node.left] = move
    node.left += 1


@compiled
def is_wanted(state: State, setup: Setup, card: int) -> bool:
    menu = setup.menu_of[card] if card <= setup.num_organics else NONE
    for seat in range(setup.players):
        if state.menu[seat] == menu:
            return not scoring.is_served(state, setup, seat)
    return False


@compiled
def list_moves(state: State, setup: Setup, node: Record) -> None:
    """The most promising come last: the purple face, menu cards, composting, and rolling."""
    node.left = 0
    if state.chance:
        node.weights[:] = 0
        chance.list_outcomes(state, setup, node.weights)
        is_draw = state.chance == Chance.CARD
        for wanted in (False, True):
            for outcome in range(setup.num_cards + 1 if is_draw else 4):
                if node.weights[outcome] and wanted == (
                    is_draw and is_wanted(state, setup, outcome)
                ):
                    add_move(node, outcome)
    else:
        actions.list_actions(state, setup)
        for index in range(state.num_legal):
            place = index if state.phase == Phase.COMPOST else state.num_legal - 1 - index
            add_move(node, state.legal[place])
    if not node.is_rich and state.phase not in (Phase.BUILD_OFFER, Phase.ANSWER_OFFER):
        add_move(node, ENRICH)


@compiled
def play(state: State, setup: Setup, move: int, is_rich: bool, log: Record) -> None:
    """Erase all that no rule reads, so that equal positions have equal bytes."""
    if move != ENRICH and state.chance:
        chance.resolve(state, setup, move, log)
    elif move != ENRICH:
        actions.apply(state, setup, move, log)
    if is_rich:
        state.hands[: setup.players] = setup.cap[state.predator]
        state.supply[:] = state.faces[:] = state.offers_opened = 0
    state.num_legal = state.offers_sent = 0
    state.legal[:] = state.declined[:] = state.past_answer[:] = 0
    state.past_maker[:] = state.past_partner[:] = state.past_balance[:] = 0


@compiled
def key_of(path: Array, depth: int, is_rich: bool) -> int:
    key = np.uint64(1 + is_rich)
    for word in path[depth : depth + 1].view(np.uint64):
        key = (key ^ word) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    return np.int64(key)  # type: ignore[return-value]


@compiled
def known_verdict(state: State, setup: Setup, key: int, memory: Array) -> int:
    if not state.playing:
        return Verdict.WINNABLE.value if state.won[0] else Verdict.LOST.value
    if memory[key % len(memory)].key == key:
        return memory[key % len(memory)].verdict
    return Verdict.LOST.value if is_hopeless(state, setup) else Verdict.OPEN.value


@kernel
def search(
    path: Array, nodes: Array, setups: Array, logs: Array, memory: Array, budget: int
) -> tuple[int, int]:
    """Return the verdict on the moves of `nodes[0]` from `path[0]`, and the positions visited."""
    setup, depth, verdict = setups[0], 0, Verdict.OPEN.value
    for visited in range(budget):
        while verdict != Verdict.OPEN or not nodes[depth].left:  # close the node
            if verdict == Verdict.OPEN:  # no move has won
                verdict = Verdict.LOST.value
            if depth == 0:
                return verdict, visited
            node, entry = nodes[depth], memory[nodes[depth].key % len(memory)]
            entry.key, entry.verdict = node.key, verdict
            depth -= 1
            # A win decides the parent. From its rich copy, only a loss does.
            if (verdict == Verdict.WINNABLE) == (node.is_rich != nodes[depth].is_rich):
                verdict = Verdict.OPEN.value
        depth += 1
        if depth == len(path):
            break
        parent, node, state = nodes[depth - 1], nodes[depth], path[depth]
        parent.left -= 1
        move = wide(parent.moves[parent.left])
        node.is_rich = parent.is_rich or move == ENRICH
        copy_record(path, depth - 1, path, depth)
        play(state, setup, move, node.is_rich, logs[0])
        node.key = key_of(path, depth, node.is_rich)
        verdict = known_verdict(state, setup, node.key, memory)
        if verdict == Verdict.OPEN:
            list_moves(state, setup, node)
    return Verdict.OPEN.value, budget


def verdicts(seen: Array, setups: Array, legal: list[int]) -> Iterator[Verdict]:
    """Judge each action of a concealed state. Each may use half of the budget that is left."""
    path, nodes, memory = np.empty(DEPTH, STATE), np.zeros(DEPTH, NODE), np.zeros(MEMORY, ENTRY)
    path[:1].view(np.uint8)[:] = seen.view(np.uint8)
    left = BUDGET // 10 if seen["deck_size"][0] > LONG_DECK else BUDGET
    for action in legal:
        nodes["moves"][0, 0], nodes["left"][0] = action, 1
        budget = left if action == legal[-1] else left // 2
        verdict, visited = search(path, nodes, setups, new_logs(1, on=False), memory, budget)
        left -= visited
        yield Verdict(verdict)
