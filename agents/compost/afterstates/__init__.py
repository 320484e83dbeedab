"""Compost's afterstates. An offer leads to its trade, as far as it is likely to be accepted."""

import numpy as np

from agents.compost.afterstates import critic_features
from agents.compost.afterstates.answers import describe_answer, describe_offer
from agents.compost.afterstates.critic_features import COMPOSTED, PASSED, ROLLING
from agents.compost.features.candidate_offers import SMALL_OFFERS
from agents.compost.heuristic import Heuristic, trading
from agents.compost.heuristic.card_values import size_up
from agents.compost.heuristic.hand_values import appraise_for_coming_turn, hand_value, new_scratch
from agents.nn.afterstates import (
    NO_ACTION,
    AfterstateBuffer,
    Afterstates,
    add_afterstate,
    fresh_world,
)
from agents.nn.answers import chance_accepted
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
"""A step towards no trade is charged this. It is free in the game, but would fill the rollouts."""
UNLIKELY = 0.1
"""An offer whose learned chance of acceptance is below this is not listed."""
FACES = len(FACE_NAMES)


@compiled
def add_with_features(
    world: State,
    setup: Setup,
    scratch: Record,
    buffer: AfterstateBuffer,
    moment: int,
    groups: int,
    by: int,
) -> None:
    number, learner = add_afterstate(buffer, world, groups, by), buffer.worlds[0].seat
    if world.playing:
        critic_features.write_seats(world, setup, scratch, learner, moment, buffer.seats[number])
        for space in range(setup.spaces):
            critic_features.write_space(world, setup, scratch, space, buffer.items[space, number])


@compiled
def finish_turn(world: State, setup: Setup, action: int, log: Record) -> int:
    """Compost or decline, up to the bonus dice. Return the moment."""
    if action != actions.PASS:
        space = (action - actions.COMPOST) % SPACES
        rules.pay_and_take(world, setup, space, action >= actions.DIG, log)
    rules.pass_turn_on(world, setup, log)
    if world.playing:
        rules.lose_if_team_cannot_draw(world, setup, log)
    return PASSED if action == actions.PASS else COMPOSTED


@compiled
def list_rerolls(state: State, setup: Setup, scratch: Record, buffer: AfterstateBuffer) -> None:
    """Each face that either die could show is a group, with every compost that it allows."""
    log = buffer.logs[0]
    for group in range(2 * FACES):
        for action in range(actions.PASS, actions.NUM_ACTIONS):
            world = fresh_world(buffer)
            world.faces[group // FACES] = group % FACES
            rules.collect_roll(world, setup, log)
            space, dug = (action - actions.COMPOST) % SPACES, action >= actions.DIG
            if action == actions.PASS or bin.can_compost(world, setup, space, dug):
                moment = finish_turn(world, setup, action, log)
                add_with_features(world, setup, scratch, buffer, moment, 1 << group, NO_ACTION)


@compiled
def steps_towards(state: State, balance: Amounts) -> int:
    """Return the legal actions that bring the open offer nearer to this one, as a bit set."""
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
def list_offers(
    state: State,
    setup: Setup,
    weights: Record,
    scratch: Record,
    buffer: AfterstateBuffer,
    index: int,
) -> None:
    """List the offers that the legal action at `index` opens, or that an open one can grow into."""
    me, building = state.seat, state.phase == Phase.BUILD_OFFER
    step = wide(state.legal[index]) - actions.OPEN_OFFER + 1
    partner = state.partner if building else seat_after(setup, me, step)
    size_up(state, setup, weights, scratch)
    appraise_for_coming_turn(state, setup, weights, scratch, me)
    appraise_for_coming_turn(state, setup, weights, scratch, partner)
    mine, theirs, cap = hand_of(state, me), hand_of(state, partner), resources.cap(state, setup)
    my_hand_value = hand_value(state, setup, weights, scratch, me, mine)
    their_hand_value = hand_value(state, setup, weights, scratch, partner, theirs)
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
        gain = hand_value(state, setup, weights, scratch, me, hands[:3]) - my_hand_value
        if not sent and gain <= HOPELESS:
            continue
        their_gain = (
            hand_value(state, setup, weights, scratch, partner, hands[3:]) - their_hand_value
        )
        chance = 1.0 * trading.would_accept(weights, their_gain, gain)
        if len(buffer.answer_model):
            gains = gain, their_gain
            describe_offer(state, scratch, partner, balance, gains, buffer.answer_inputs)
            chance = chance_accepted(buffer.answer_model, buffer.answer_inputs)
        if chance >= UNLIKELY:
            world = fresh_world(buffer)
            resources.exchange(world, me, partner, balance)
            add_with_features(world, setup, scratch, buffer, ROLLING, groups, NO_ACTION)
            listed = buffer.afterstates[buffer.used[0] - 1]
            listed.chance, listed.offer[0] = with_refusal_penalty(state, setup, chance), partner
            listed.offer[1], listed.offer[2], listed.offer[3] = balance


@compiled
def with_refusal_penalty(state: State, setup: Setup, chance: float) -> float:
    """A refusal costs only one of the turn's offers, so a long shot is worth more early on."""
    if state.counters or state.phase == Phase.ANSWER_OFFER:  # the refusal ends the haggling
        return chance
    left = setup.max_offers - state.offers_opened + wide(state.phase == Phase.BUILD_OFFER)
    return chance / (chance + (1 - chance) * 2 / (1 + min(left, 3)))


@compiled
def fall_back_on(buffer: AfterstateBuffer, first: int, idle: int) -> None:
    for number in range(first, buffer.used[0]):
        buffer.afterstates[number].otherwise = idle


@compiled
def list_afterstates(
    state: State, setup: Setup, weights: Record, scratch: Record, buffer: AfterstateBuffer
) -> None:
    if state.phase == Phase.REROLL:
        list_rerolls(state, setup, scratch, buffer)
        return
    first = buffer.used[0]
    if state.phase == Phase.BUILD_OFFER:
        list_offers(state, setup, weights, scratch, buffer, 0)
        add_with_features(
            state, setup, scratch, buffer, ROLLING, 1 << (state.num_legal - 1), NO_ACTION
        )
        fall_back_on(buffer, first, buffer.used[0] - 1)
        return
    for index in range(state.num_legal):
        action = wide(state.legal[index])
        if actions.OPEN_OFFER <= action < actions.GIVE:
            list_offers(state, setup, weights, scratch, buffer, index)
            continue
        world, moment = fresh_world(buffer), ROLLING
        if state.phase == Phase.COMPOST:
            moment = finish_turn(world, setup, action, buffer.logs[0])
        elif action != actions.ROLL:
            actions.apply(world, setup, action, buffer.logs[0])
        # After anything else, the learner may still trade before it rolls.
        sure = action == actions.ROLL or action >= actions.ACCEPT
        add_with_features(
            world, setup, scratch, buffer, moment, 1 << index, action if sure else NO_ACTION
        )
    fall_back_on(buffer, first, buffer.used[0] - 1 if state.phase == Phase.ANSWER_OFFER else first)


@compiled
def write_q_values(state: State, setup: Setup, group_values: Array, out: Array) -> None:
    if state.phase == Phase.REROLL:
        out[actions.KEEP] = group_values[state.faces[0]]
        for die in range(2):
            total = 0.0
            for face in setup.faces[die, : setup.num_faces[die]]:
                total += group_values[die * FACES + face]
            out[actions.REROLL + die] = total / setup.num_faces[die]
        return
    bargaining = state.phase == Phase.BUILD_OFFER or state.phase == Phase.ANSWER_OFFER
    idle = group_values[state.num_legal - 1 if bargaining else 0]
    for index in range(state.num_legal):
        action = state.legal[index]
        out[action] = group_values[index]
        if actions.OPEN_OFFER <= action <= actions.SEND and group_values[index] <= idle:
            bad_trade = action == actions.SEND and group_values[index] > -np.inf
            out[action] = group_values[index] if bad_trade else idle - FRUITLESS


@compiled
def potential(state: State, setup: Setup, seat: int) -> float:
    """Return the lead over the best rival, or a team's score."""
    if setup.coop:
        return scoring.team_score(state, setup) / setup.medals[scoring.GOLD]
    best = -np.inf
    for step in range(1, setup.players):
        best = max(best, scoring.score(state, setup, seat_after(setup, seat, step), REFEREE))
    return (scoring.score(state, setup, seat, REFEREE) - best) * setup.points_unit / 2


def scratch_for(ruleset: Ruleset) -> Array:
    return new_scratch(ruleset.setup)


AFTERSTATES = Afterstates(
    list_afterstates,
    write_q_values,
    potential,
    Heuristic,
    scratch_for,
    critic_features.SEAT_FIELDS,
    SPACES,
    critic_features.CARD_FIELDS,
    describe_answer,
    critic_features.VERSION,
)
