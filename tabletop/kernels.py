"""The compiled loops that every game shares, built round one game's rules.

A state, a setup and a log cross from Python as arrays of length 1, which is the cheapest call.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tabletop.fields import Field, Fields
from tabletop.jit import Array, Record, compiled, inlined, kernel, threaded_kernel, wide
from tabletop.log import FORFEIT, clear, log_of, note
from tabletop.rng import episode_seed
from tabletop.state import Status, copy_record, is_legal, pay, zero_record

Rule = Callable[..., None]
NO_ACTION = -1


@compiled
def forfeit(state: Record, setup: Record, log: Record) -> None:
    """End the game over an illegal action: -1 for the offender, 0 for all others still in."""
    note(log, FORFEIT, state.seat)
    for seat in range(setup.players):
        if state.status[seat] == Status.PLAYING:
            offended = setup.agent[seat] == setup.agent[state.seat]
            pay(state, seat, -1.0 if offended else 0.0)
    state.num_legal = 0


@compiled
def mark_legal(state: Record, mask: Array) -> None:
    for index in range(state.num_legal):
        mask[state.legal[index]] = 1


@compiled
def write_mask(state: Record, seat: int, mask: Array) -> None:
    mask[:] = 0
    if seat == state.seat:
        mark_legal(state, mask)


@compiled
def report_payments(
    state: Record, setup: Record, was_playing: int, rewards: Array, done: Array
) -> None:
    """Write down the seats that were paid since `was_playing` was taken."""
    for seat in range(setup.players):
        done[seat] = state.status[seat] != Status.PLAYING and (was_playing >> seat) & 1 == 1
        rewards[seat] = state.returns[seat] if done[seat] else 0.0


@compiled
def seats_playing(state: Record, setup: Record) -> int:
    """A bit set of the seats that are not yet paid."""
    seats = 0
    for seat in range(setup.players):
        if state.status[seat] == Status.PLAYING:
            seats |= 1 << seat
    return seats


@compiled
def was_truncated(state: Record, setup: Record) -> bool:
    for seat in range(setup.players):
        if state.status[seat] == Status.TRUNCATED:
            return True
    return False


@compiled
def _no_description(state: Record, setup: Record, seat: int, out: Any) -> None:
    """The game has nothing to add."""


class Chance(NamedTuple):
    """A game's rules stop at a die or a draw by setting `state.chance`. These go on from there."""

    outcomes: int
    """An outcome is a number below this, which is at most 256."""
    list_outcomes: Rule
    """`(state, setup, weights)`: give each possible outcome a weight, in a row of zeros."""
    sample: Callable[..., int]
    """`(state, setup, seed)`: return what the state's own streams, or the deal's seed, decide."""
    resolve: Rule
    """`(state, setup, outcome, log)`: play on, up to the next decision or chance."""
    kinds: tuple[str, ...] = ("chance",)
    """The names of the values of `state.chance`, from 1."""
    fields: tuple[Field, ...] = ()
    describe: Rule = _no_description
    """`(state, setup, seat, out)`: fill the `fields`, which say what the observation does not."""


@compiled
def _no_outcomes(state: Record, setup: Record, weights: Any) -> int:
    return 0


@compiled
def _no_resolution(state: Record, setup: Record, outcome: int, log: Record) -> None:
    """A game that rolls its dice inside `apply` never waits for chance."""


NO_CHANCE = Chance(0, _no_outcomes, _no_outcomes, _no_resolution)  # type: ignore[arg-type]


class WholeOffers(NamedTuple):
    """A game's offers as single *moves*, which are numbered after its own actions."""

    first: int
    sequences: Array
    """(M, L): the actions that each one plays, padded with `NO_ACTION`."""
    allow: Rule
    """`(state, setup, mask)`: allow those that the mask has room for, in place of the actions
    that begin them."""


@compiled
def _no_offers(state: Record, setup: Record, mask: Array) -> None:
    """The game has no offers."""


NO_OFFERS = WholeOffers(2**31, np.zeros((1, 1), np.int64), _no_offers)


class Stream(NamedTuple):
    """The games that a batch deals, one after another in each row."""

    seed: Any
    episodes: Array
    game_seeds: Array


class Kernels:
    """A game's compiled functions, and the entry points made from them.

    A game supplies:

    - `deal(state, setup, seed, log)`: fill a zeroed state up to the first decision.
    - `apply(state, setup, action, log)`: play a legal action up to the next decision.
    - `list_actions(state, setup)`: `allow` each legal action, in rising order.
    - `seed_dice(state, setup, seed)`: start the random streams afresh.
    - `conceal(state, setup, seat)`: erase what `seat` cannot know, the streams included.
    - `deal_hidden(state, setup, seed)`: deal what was erased at random.
    - `observe(state, setup, seat, out)` and `observe_all(state, setup, out)`: fill a zeroed record.
    - `observe_history(state, setup, seat, vector)`, if an option appends a field: fill that.
    - `chance`, if its games can stop at each die and draw. `deal` and `apply` then stop there too.
    - `offers`, if it has offers that take several actions.
    """

    def __init__(
        self,
        *,
        state_dtype: np.dtype[Any],
        observation_fields: Fields,
        state_fields: Fields,
        deal: Rule,
        apply: Rule,
        list_actions: Rule,
        seed_dice: Rule,
        conceal: Rule,
        deal_hidden: Rule,
        observe: Rule,
        observe_all: Rule,
        chance: Chance = NO_CHANCE,
        observe_history: Rule = _no_description,
        offers: WholeOffers = NO_OFFERS,
    ) -> None:
        first_offer, sequences, allow_offers = offers
        self.num_outcomes, list_outcomes, sample, resolve, kinds, more, describe = chance
        self.waits = "decision", *kinds
        waits_for = Field("waits_for", (len(self.waits),), f"one-hot: {', '.join(self.waits)}")
        self.chance_fields = Fields(waits_for, *more)
        """Fields that are computed only if they are asked for by name."""
        chance_dtype, observation_size = self.chance_fields.dtype, observation_fields.size
        chance_size, overview_size = self.chance_fields.size, state_fields.size
        observation_dtype, overview_dtype = observation_fields.dtype, state_fields.dtype

        @compiled
        def relist(state: Record, setup: Record) -> None:
            state.num_legal = 0
            if state.playing and not state.chance:
                list_actions(state, setup)

        @compiled
        def settle(state: Record, setup: Record, seed: Any, log: Record) -> None:
            """Let the game's own seed decide every die and draw up to the next decision."""
            while state.chance:
                resolve(state, setup, sample(state, setup, seed), log)
            relist(state, setup)

        @compiled
        def play_once(state: Record, setup: Record, action: int, log: Record) -> None:
            apply(state, setup, action, log)
            settle(state, setup, np.uint64(0), log)

        @compiled
        def play(state: Record, setup: Record, action: int, log: Record) -> None:
            """Play a legal action, and then every decision that has only one."""
            if log.on:
                log.decided_at[state.seat] = log.count
            while True:
                play_once(state, setup, action, log)
                if state.num_legal != 1:
                    return
                action = wide(state.legal[0])

        @compiled
        def play_move(state: Record, setup: Record, move: int, moves: int, log: Record) -> None:
            """Play one of so many `moves`: an action, which forfeits if it is illegal, or a whole
            offer, which must be legal."""
            is_offer = first_offer <= move < moves
            for step in range(sequences.shape[1] if is_offer else 1):
                action = sequences[move - first_offer, step] if is_offer else move
                if is_legal(state, action):
                    play(state, setup, action, log)
                elif not is_offer:
                    forfeit(state, setup, log)

        @compiled
        def mark_moves(state: Record, setup: Record, mask: Array) -> None:
            """Fill a zeroed mask. One that is longer than the game's own gets whole offers."""
            mark_legal(state, mask)
            if len(mask) > first_offer:
                allow_offers(state, setup, mask)

        @compiled
        def lay_out(states: Array, row: int, setup: Record, seed: Any, log: Record) -> None:
            zero_record(states, row)
            states[row].playing = setup.players
            if log.on:
                clear(log)
            deal(states[row], setup, seed, log)

        @compiled
        def start(states: Array, row: int, setup: Record, seed: Any, log: Record) -> None:
            lay_out(states, row, setup, seed, log)
            settle(states[row], setup, seed, log)

        @compiled
        def imagine(state: Record, setup: Record, seed: Any) -> None:
            """Turn a concealed state into one that can be played."""
            deal_hidden(state, setup, seed)
            seed_dice(state, setup, seed)

        @compiled
        def fill_observation(state: Record, setup: Record, seat: int, vector: Array) -> None:
            """Like all that fill, this takes a zeroed vector. A GPU zeroes them all at once."""
            observe(state, setup, seat, vector[:observation_size].view(observation_dtype)[0])
            if len(vector) > observation_size:
                observe_history(state, setup, seat, vector[observation_size:])

        @compiled
        def write_observation(state: Record, setup: Record, seat: int, vector: Array) -> None:
            vector[:] = 0.0
            fill_observation(state, setup, seat, vector)

        @compiled
        def fill_selected(
            state: Record, setup: Record, seat: int, places: Array, scratch: Array, vector: Array
        ) -> None:
            """`places` picks from the observation and the chance fields, if the setup `selects`."""
            if setup.selects:
                scratch[:] = 0.0
            fill_observation(
                state, setup, seat, scratch[:-chance_size] if setup.selects else vector
            )
            if setup.selects:
                waiting = scratch[-chance_size:].view(chance_dtype)[0]
                waiting.waits_for[state.chance] = 1.0
                describe(state, setup, seat, waiting)
                for index in range(len(places)):
                    vector[index] = scratch[places[index]]

        @compiled
        def fill_overview(state: Record, setup: Record, vector: Array) -> None:
            observe_all(state, setup, vector[:overview_size].view(overview_dtype)[0])
            if len(vector) > overview_size:
                observe_history(state, setup, wide(0), vector[overview_size:])

        @inlined
        def step_game(
            game: Array,
            setup: Record,
            log: Record,
            move: int,
            row: int,
            stream: Stream,
            ended: Array,
            out: Any,
        ) -> None:
            """Step one row of a batch, on a CPU or a GPU. `game` and `ended` are arrays of one
            state. If the game ends it is copied to `ended`, and the next is dealt."""
            state = game[0]
            was_playing = seats_playing(state, setup)
            play_move(state, setup, move, out.action_mask.shape[1], log)
            report_payments(state, setup, was_playing, out.rewards[row], out.seat_done[row])
            out.truncated[row] = not state.playing and was_truncated(state, setup)
            out.terminated[row] = not state.playing and not out.truncated[row]
            if not state.playing:
                copy_record(game, wide(0), ended, wide(0))
                stream.episodes[row] += 1
                stream.game_seeds[row] = episode_seed(stream.seed, row, stream.episodes[row])
                start(game, wide(0), setup, stream.game_seeds[row], log)

        @inlined
        def fill_decision(
            state: Record, setup: Record, places: Array, scratch: Array, row: int, out: Any
        ) -> None:
            out.seat[row] = state.seat
            fill_selected(state, setup, state.seat, places, scratch, out.observation[row])
            mark_moves(state, setup, out.action_mask[row])

        @compiled
        def advance(state: Record, setup: Record, action: int, log: Record) -> None:
            """Play a legal action, unless it is -1, and any forced ones, up to a die or a draw."""
            while action >= 0:
                apply(state, setup, action, log)
                relist(state, setup)
                action = wide(state.legal[0]) if state.num_legal == 1 else -1

        self.play_once, self.imagine, self.relist = play_once, imagine, relist
        self.play_move, self.mark_moves, self.start = play_move, mark_moves, start
        self.step_game, self.fill_decision, self.conceal = step_game, fill_decision, conceal
        self.fill_selected, self.fill_overview = fill_selected, fill_overview
        self.first_offer = first_offer

        # One game.

        @kernel
        def step_one(states: Array, setups: Array, logs: Array, action: int) -> bool:
            if not is_legal(states[0], action):
                return False
            play(states[0], setups[0], action, logs[0])
            return True

        @kernel
        def step_once(states: Array, setups: Array, logs: Array, action: int) -> None:
            play_once(states[0], setups[0], action, logs[0])

        @kernel
        def observe_one(states: Array, setups: Array, seat: int, out: Array, mask: Array) -> None:
            write_observation(states[0], setups[0], seat, out)
            if len(mask):
                write_mask(states[0], seat, mask)

        @kernel
        def relist_rows(states: Array, setups: Array) -> None:
            for row in range(len(states)):
                relist(states[row], setups[0])

        @kernel
        def reseed_one(states: Array, setups: Array, seed: Any) -> None:
            seed_dice(states[0], setups[0], seed)

        @threaded_kernel
        def imagine_rows(states: Array, setups: Array, seeds: Array) -> None:
            for row in range(len(states)):
                imagine(states[row], setups[0], seeds[row])

        self.step_one, self.observe_one, self.relist_rows = step_one, observe_one, relist_rows
        self.step_once, self.reseed_one, self.imagine_rows = step_once, reseed_one, imagine_rows

        # Chosen rows of an array of games.

        @kernel
        def deal_rows(states: Array, setups: Array, logs: Array, rows: Array, seeds: Array) -> None:
            for index, row in enumerate(rows):
                start(states, row, setups[0], seeds[index], log_of(logs, row))

        @threaded_kernel
        def step_rows(
            states: Array, setups: Array, logs: Array, rows: Array, moves: Array, count: int
        ) -> None:
            for index, row in enumerate(rows):
                play_move(states[row], setups[0], moves[index], count, log_of(logs, row))

        @kernel
        def move_masks(states: Array, setups: Array, rows: Array, masks: Array) -> None:
            for index, row in enumerate(rows):
                mark_moves(states[row], setups[0], masks[index])

        @kernel
        def observe_rows(
            states: Array, setups: Array, rows: Array, seats: Array, out: Array
        ) -> None:
            for index, row in enumerate(rows):
                write_observation(states[row], setups[0], seats[index], out[index])

        @kernel
        def overview_rows(states: Array, setups: Array, out: Array) -> None:
            for row in range(len(states)):
                fill_overview(states[row], setups[0], out[row])

        @kernel
        def conceal_rows(
            states: Array, setups: Array, rows: Array, seats: Array, out: Array
        ) -> None:
            for index, row in enumerate(rows):
                out[index] = states[row]
                conceal(out[index], setups[0], seats[index])

        self.deal_rows, self.step_rows, self.conceal_rows = deal_rows, step_rows, conceal_rows
        self.observe_rows, self.overview_rows = observe_rows, overview_rows
        self.move_masks = move_masks

        # Chosen rows of games that stop at each die and draw.

        @kernel
        def begin_rows(
            states: Array, setups: Array, logs: Array, rows: Array, seeds: Array
        ) -> None:
            for index, row in enumerate(rows):
                lay_out(states, row, setups[0], seeds[index], log_of(logs, row))
                relist(states[row], setups[0])

        @kernel
        def advance_rows(
            states: Array, setups: Array, logs: Array, rows: Array, moves: Array, begun: bool
        ) -> None:
            """Play a possible outcome or a legal action in each row, and then any forced ones.

            A game that has not `begun` stops at its first decision, even if that is forced.
            """
            for index, row in enumerate(rows):
                state, log, action = states[row], log_of(logs, row), moves[index]
                if state.chance:
                    resolve(state, setups[0], action, log)
                    relist(state, setups[0])
                    action = wide(state.legal[0]) if begun and state.num_legal == 1 else -1
                elif log.on:
                    log.decided_at[state.seat] = log.count
                advance(state, setups[0], action, log)

        @kernel
        def outcome_rows(states: Array, setups: Array, rows: Array, weights: Array) -> None:
            for index, row in enumerate(rows):
                list_outcomes(states[row], setups[0], weights[index])

        @kernel
        def sample_rows(
            states: Array, setups: Array, rows: Array, seeds: Array, out: Array
        ) -> None:
            for index, row in enumerate(rows):
                out[index] = sample(states[row], setups[0], seeds[index])

        self.begin_rows, self.advance_rows = begin_rows, advance_rows
        self.outcome_rows, self.sample_rows = outcome_rows, sample_rows

        # The simulator.

        @threaded_kernel
        def select_rows(
            states: Array, setups: Array, seats: Array, places: Array, scratch: Array, out: Array
        ) -> None:
            for row in range(len(states)):
                out[row][:] = 0.0
                fill_selected(states[row], setups[0], seats[row], places, scratch, out[row])

        @threaded_kernel
        def expand_rows(
            states: Array,
            setups: Array,
            logs: Array,
            parents: Array,
            moves: Array,
            plays: Array,
            out: Array,
        ) -> None:
            """Each move is a row of `plays`: actions, of which the last counts in full, or -1."""
            for row in range(len(parents)):
                out[row] = states[parents[row]]
                actions = plays[moves[row]]
                for step in range(len(actions) - 1):
                    if actions[step] >= 0:
                        apply(out[row], setups[0], actions[step], logs[0])
                advance(out[row], setups[0], actions[-1], logs[0])

        self.select_rows, self.expand_rows = select_rows, expand_rows

        # A span of a batch, in one pass over its memory. Its games that end are copied to the
        # start of that span of `ended`.

        @threaded_kernel
        def step_batch(
            start_row: int,
            stop_row: int,
            states: Array,
            setups: Array,
            logs: Array,
            actions: Array,
            stream: Stream,
            ended: Array,
            places: Array,
            scratch: Array,
            out: Any,
        ) -> None:
            setup, count = setups[0], start_row
            for row in range(start_row, stop_row):
                game, log = states[row : row + 1], log_of(logs, row)
                step_game(
                    game, setup, log, actions[row], row, stream, ended[count : count + 1], out
                )
                count += out.terminated[row] or out.truncated[row]
                out.game_seed[row] = stream.game_seeds[row]
                out.observation[row][:] = 0.0
                out.action_mask[row][:] = False
                fill_decision(game[0], setup, places, scratch, row, out)

        self.step_batch = step_batch


@kernel
def legal_rows(states: Array, rows: Array, actions: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        out[index] = is_legal(states[row], actions[index])


@kernel
def mask_rows(states: Array, rows: Array, masks: Array) -> None:
    for index, row in enumerate(rows):
        write_mask(states[row], states[row].seat, masks[index])


@kernel
def episode_seeds(seed: Any, rows: Array, episodes: Array, out: Array) -> None:
    for index, row in enumerate(rows):
        out[index] = episode_seed(seed, row, episodes[index])
