"""Where each compost action leads. An offer leads to its trade, if `heuristic` would accept it."""

import numpy as np

from agents.compost import sketch, trading
from agents.compost.heuristic import Heuristic
from agents.compost.outlook import appraise_for_coming_turn, new_desk, outlook
from agents.compost.shortlist import SMALL_OFFERS
from agents.compost.sketch import COMPOSTED, PASSED, ROLLING
from agents.compost.wants import size_up
from agents.foresight import NO_ACTION, Foresight, Listing, add_outcome, fresh_world
from compost_env import actions, bin, resources, rules, scoring
from compost_env.resources import as_amounts, hand_of, minus, plus
from compost_env.scoring import REFEREE
from compost_env.state import FACE_NAMES, RESOURCES, SPACES, Amounts, Phase, Setup, State
from tabletop.jit import Array, Record, compiled, wide
from tabletop.ruleset import Ruleset
from tabletop.state import seat_after

HOPELESS = -0.7
"""An offer that loses its maker more points than this, by the heuristic, is not listed."""
FRUITLESS = 0.01
"""What a step towards no trade is charged. It is free in the game, but would fill the rollouts."""
FACES = len(FACE_NAMES)


@compiled
def note(
    world: State, setup: Setup, desk: Record, listing: Listing, moment: int, groups: int, by: int
) -> None:
    number, learner = add_outcome(listing, world, groups, by), listing.worlds[0].seat
    if world.playing:
        sketch.sketch_seats(world, setup, desk, learner, moment, listing.seats[number])
        for space in range(setup.spaces):
            sketch.sketch_space(world, setup, desk, space, listing.items[space, number])


@compiled
def finish_turn(world: State, setup: Setup, action: int, log: Record) -> int:
    """Compost or decline, up to the bonus dice. Return the moment."""
    if action != actions.PASS:
        space = (action - actions.COMPOST) % SPACES
        rules.pay_and_take(world, setup, space, action >= actions.DIG, log)
    rules.pass_turn_on(world, setup, log)
    if world.playing and setup.coop and world.deck_size == 0:
        scoring.end_game(world, setup, True, log)
    return PASSED if action == actions.PASS else COMPOSTED


@compiled
def foresee_rerolls(state: State, setup: Setup, desk: Record, listing: Listing) -> None:
    """Each face that either die could show is a group, with every compost that it allows."""
    log = listing.logs[0]
    for group in range(2 * FACES):
        for action in range(actions.PASS, actions.NUM_ACTIONS):
            world = fresh_world(listing)
            world.faces[group // FACES] = group % FACES
            rules.collect_roll(world, setup, log)
            space, dug = (action - actions.COMPOST) % SPACES, action >= actions.DIG
            if action == actions.PASS or bin.can_compost(world, setup, space, dug):
                moment = finish_turn(world, setup, action, log)
                note(world, setup, desk, listing, moment, 1 << group, NO_ACTION)


@compiled
def steps_towards(state: State, balance: Amounts) -> int:
    """The legal actions that bring the open offer nearer to this one, as a bit set of groups."""
    groups = 0
    for resource in range(RESOURCES):
        give, get = max(-balance[resource], 0), max(balance[resource], 0)
        if state.give[resource] > give or state.get[resource] > get:
            return 0
        for index in range(state.num_legal):
            gives = state.legal[index] == actions.GIVE + resource and state.give[resource] < give
            gets = state.legal[index] == actions.GET + resource and state.get[resource] < get
            groups |= wide(gives or gets) << index
    return groups


@compiled
def foresee_offers(
    state: State, setup: Setup, weights: Record, desk: Record, listing: Listing, index: int
) -> None:
    """The offers that the legal action at `index` opens, or that an open one can grow into."""
    me, building = state.active, state.phase == Phase.BUILD_OFFER
    step = wide(state.legal[index]) - actions.OPEN_OFFER + 1
    partner = state.partner if building else seat_after(setup, me, step)
    size_up(state, setup, weights, desk)
    appraise_for_coming_turn(state, setup, weights, desk, me)
    appraise_for_coming_turn(state, setup, weights, desk, partner)
    mine, theirs, cap = hand_of(state, me), hand_of(state, partner), resources.cap(state, setup)
    my_outlook = outlook(state, setup, weights, desk, me, mine)
    their_outlook = outlook(state, setup, weights, desk, partner, theirs)
    for number in range(len(SMALL_OFFERS) + wide(building and resources.can_send_offer(state))):
        sent = number == len(SMALL_OFFERS)
        balance = resources.offer_balance(state) if sent else as_amounts(SMALL_OFFERS[number])
        hands = plus(mine, balance) + minus(theirs, balance)
        if min(hands) < 0 or max(hands) > cap:
            continue
        groups = 1 << index
        if building:  # sending comes just before withdrawing, which is the last legal action
            groups = 1 << (state.num_legal - 2) if sent else steps_towards(state, balance)
        if not groups:
            continue
        their_gain = outlook(state, setup, weights, desk, partner, hands[3:]) - their_outlook
        if not trading.would_accept(weights, their_gain, 0.0):
            continue
        gain = outlook(state, setup, weights, desk, me, hands[:3]) - my_outlook
        if (sent or gain > HOPELESS) and trading.would_accept(weights, their_gain, gain):
            world = fresh_world(listing)
            for resource in range(RESOURCES):
                world.hands[me, resource] += balance[resource]
                world.hands[partner, resource] -= balance[resource]
            note(world, setup, desk, listing, ROLLING, groups, NO_ACTION)


@compiled
def foresee(state: State, setup: Setup, weights: Record, desk: Record, listing: Listing) -> None:
    if state.phase == Phase.REROLL:
        foresee_rerolls(state, setup, desk, listing)
        return
    if state.phase == Phase.BUILD_OFFER:
        foresee_offers(state, setup, weights, desk, listing, 0)
        note(state, setup, desk, listing, ROLLING, 1 << (state.num_legal - 1), NO_ACTION)
        return
    for index in range(state.num_legal):
        action = wide(state.legal[index])
        if actions.OPEN_OFFER <= action < actions.GIVE:
            foresee_offers(state, setup, weights, desk, listing, index)
            continue
        world, moment = fresh_world(listing), ROLLING
        if state.phase == Phase.COMPOST:
            moment = finish_turn(world, setup, action, listing.logs[0])
        elif action != actions.ROLL:
            actions.apply(world, setup, action, listing.logs[0])
        # After anything else, the learner may still trade before it rolls.
        sure = action == actions.ROLL or action >= actions.ACCEPT
        note(world, setup, desk, listing, moment, 1 << index, action if sure else NO_ACTION)


@compiled
def spread(state: State, setup: Setup, worth: Array, out: Array) -> None:
    if state.phase == Phase.REROLL:
        out[actions.KEEP] = worth[state.faces[0]]
        for die in range(2):
            total = 0.0
            for face in setup.faces[die, : setup.num_faces[die]]:
                total += worth[die * FACES + face]
            out[actions.REROLL + die] = total / setup.num_faces[die]
        return
    idle = worth[state.num_legal - 1 if state.phase == Phase.BUILD_OFFER else 0]
    for index in range(state.num_legal):
        action = state.legal[index]
        out[action] = worth[index]
        if actions.OPEN_OFFER <= action <= actions.SEND and worth[index] <= idle:
            bad_trade = action == actions.SEND and worth[index] > -np.inf
            out[action] = worth[index] if bad_trade else idle - FRUITLESS


@compiled
def potential(state: State, setup: Setup, seat: int) -> float:
    """The lead over the best rival, or a team's score."""
    if setup.coop:
        return scoring.team_score(state, setup) / setup.medals[scoring.GOLD]
    best = -np.inf
    for step in range(1, setup.players):
        best = max(best, scoring.score(state, setup, seat_after(setup, seat, step), REFEREE))
    return (scoring.score(state, setup, seat, REFEREE) - best) * setup.points_unit / 2


def desk_for(ruleset: Ruleset) -> Array:
    return new_desk(ruleset.setup)


FORESIGHT = Foresight(
    foresee, spread, potential, Heuristic, desk_for, sketch.SEAT_FIELDS, SPACES, sketch.CARD_FIELDS
)
