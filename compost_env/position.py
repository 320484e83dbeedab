"""Turns a position of Compostate Bien into a state, or says which of its fields is impossible.

Compiled code checks no bounds, so whatever is accepted here must be a state that the rules can
go on from.
"""

from typing import Any

import numpy as np

from compost_env.catalog import Catalog
from compost_env.position_format import Card, Offer, Player, Position
from compost_env.rules import bin, chance, dealing, history, resources, turn
from compost_env.rules.actions import DECISION_NAMES
from compost_env.rules.state import (
    DIE_NAMES,
    FACE_NAMES,
    MAX_HISTORY,
    NONE,
    ORGANICS_TO_END,
    RESOURCE_NAMES,
    Answer,
    Kind,
    Phase,
    Place,
    State,
)
from tabletop import errors
from tabletop.errors import InputError, unknown
from tabletop.log import new_logs
from tabletop.schema import find, folded


def read_position(data: Any, state: State, catalog: Catalog, seed: int) -> None:
    _Reader(Position.parse(data), state, catalog, seed).read()


class _Reader:
    def __init__(self, position: Position, state: State, catalog: Catalog, seed: int) -> None:
        self.position, self.state, self.catalog = position, state, catalog
        self.setup, self.seed = catalog.setup, np.uint64(seed)
        self.card_names = [folded(name) for name in catalog.cards]
        blanks = [Player.model_construct()] * self.setup.players
        self.players = blanks if position.players is None else position.players
        self._check_per_seat(self.players, "players")

    def read(self) -> None:
        state = self.state
        for cleared in (state.place, state.top, state.under, state.deck):
            cleared[:] = 0
        self._read_turn()
        self._read_predator()
        self._read_bugs()
        self._read_menus()
        self._read_hands()
        self._read_composted()
        self._read_bin()
        self._read_drawn()
        self._read_deck()
        self._read_dice()
        self._read_history()
        self._read_offers()
        if self.position.decision == "draw":
            self._play_the_draw()

    def _play_the_draw(self) -> None:
        state, setup, log = self.state, self.setup, new_logs(1, on=False)[0]
        turn.start_turn(state, setup, log)
        while state.chance:
            chance.resolve(state, setup, chance.sample(state, setup, self.seed), log)
        if not state.playing:
            raise InputError("the game would end at this draw", ("deck",))

    def _check_per_seat(self, entries: list[Any], key: str) -> None:
        if len(entries) != self.setup.players:
            problem = f"lists {len(entries)} seats, and the game has {self.setup.players}"
            raise InputError(problem, (key,))

    def _is_given_at(self, key: str, *decisions: str) -> bool:
        """Tell whether a field is given, and refuse it unless that is at just these decisions."""
        given, decision = getattr(self.position, key) is not None, self.position.decision
        if given != (decision in decisions):
            verb = "has no place in" if given else "is needed for"
            raise InputError(f"{verb} the decision {decision!r}", (key,))
        return given

    def _read_turn(self) -> None:
        position, state, setup = self.position, self.state, self.setup
        if position.decision == "over":
            raise InputError("this game is over, so it cannot go on", ("decision",))
        state.turn = (position.turn_of or 0) if position.turn is None else position.turn
        state.seat = state.active = state.turn % setup.players
        if position.turn_of not in (None, state.active):
            problem = f"with {setup.players} players, turn {state.turn} is seat {state.active}'s"
            raise InputError(problem, ("turn_of",))
        if state.turn >= setup.max_turns:
            raise InputError(f"must be below max_turns, which is {setup.max_turns}", ("turn",))
        drawing = position.decision == "draw"
        state.phase = Phase.TRADE if drawing else DECISION_NAMES.index(position.decision)

    def _read_predator(self) -> None:
        if self.position.predator is None:
            return
        names = self.catalog.predators
        self.state.predator = 1 + find("predator", self.position.predator, names[1:], ("predator",))
        if self.state.predator not in self.setup.predators:
            problem = f"the option `predator` does not allow {names[self.state.predator]}"
            raise InputError(problem, ("predator",))

    def _read_bugs(self) -> None:
        state, setup, names = self.state, self.setup, self.catalog.bugs
        if not any(player.bug for player in self.players):
            return
        state.bug[:] = setup.named_bugs
        for seat, player in enumerate(self.players):
            if player.bug is not None:
                place = ("players", seat, "bug")
                bug = 1 + find("bug", player.bug, names[1:], place)
                if not setup.deals_bugs or setup.named_bugs[seat] not in (NONE, bug):
                    raise InputError(f"the option `bug_powers` does not allow {player.bug}", place)
                if bug in state.bug[:seat]:
                    raise InputError(f"there is only one {player.bug}", place)
                state.bug[seat] = bug
        dealing.deal_bugs(state, setup, self.seed)

    def _read_menus(self) -> None:
        menus = [sorted(map(folded, menu)) for menu in self.catalog.menus]
        self.state.menu[:] = NONE
        for seat, player in enumerate(self.players):
            if player.menu:
                place, names = ("players", seat, "menu"), sorted(map(folded, player.menu))
                if not self.setup.deals_menus:
                    raise InputError("menus need the option `secret_menu`, or co-op", place)
                if names not in menus:
                    choices = [" + ".join(menu) for menu in self.catalog.menus[1:]]
                    raise InputError(unknown("menu", " + ".join(player.menu), choices), place)
                if menus.index(names) in self.state.menu:
                    raise InputError("another player has this menu", place)
                self.state.menu[seat] = menus.index(names)

    def _read_hands(self) -> None:
        state, setup = self.state, self.setup
        cap = resources.cap(state, setup)
        for seat, player in enumerate(self.players):
            state.hands[seat] = player.resources.amounts
            for name, held in zip(RESOURCE_NAMES, player.resources.amounts, strict=True):
                if held > cap:
                    place = ("players", seat, "resources", name)
                    raise InputError(f"{held} is more than the cap of {cap}", place)
        state.supply[:] = setup.supply - state.hands.sum(axis=0)
        if state.supply.min() < 0:
            name = RESOURCE_NAMES[state.supply.argmin()]
            raise InputError(f"they hold more {name} than the box's {setup.supply}", ("players",))

    def _claim(self, name: str, kind: Kind | None, where: int, place: errors.Place) -> int:
        """Find a card that is not yet placed, and put it `where`."""
        key = folded(name)
        copies = [card for card, each in enumerate(self.card_names) if card and each == key]
        if not copies:
            raise InputError(unknown("card", name, dict.fromkeys(self.catalog.cards[1:])), place)
        if kind is not None and self.setup.kind[copies[0]] != kind:
            what = "an organic" if kind == Kind.ORGANIC else "an event that is anchored"
            raise InputError(f"{name} is not {what}", place)
        for card in copies:
            if self.state.place[card] == Place.GONE:
                self.state.place[card] = where
                return card
        raise InputError(f"{name} is placed too often: this game has {len(copies)}", place)

    def _claim_organic(self, card: Card, where: int, place: errors.Place) -> int:
        organic = self._claim(card.organic, Kind.ORGANIC, where, place)
        if card.event is not None:
            event = self._claim(card.event, Kind.ANCHOR, where, (*place, "event"))
            self.state.event_on[organic] = event
        return organic

    def _read_composted(self) -> None:
        state = self.state
        for seat, player in enumerate(self.players):
            place = ("players", seat, "composted")
            may_have_five = bool(self.setup.last_round and seat != state.active)
            if len(player.composted) > ORGANICS_TO_END - 1 + may_have_five:
                problem = f"with {len(player.composted)} organics here the game would be over"
                raise InputError(problem, place)
            for index, card in enumerate(player.composted):
                organic = self._claim_organic(card, Place.COMPOSTED + seat, (*place, index))
                state.composted[seat, index] = organic
            state.num_composted[seat] = len(player.composted)

    def _read_bin(self) -> None:
        state, spaces = self.state, self.setup.spaces
        if len(self.position.bin) > spaces:
            raise InputError(f"lists {len(self.position.bin)} spaces of {spaces}", ("bin",))
        for space, pile in enumerate(self.position.bin):
            for index, card in enumerate(pile):
                organic = self._claim_organic(card, Place.TABLE, ("bin", space, index))
                state.under[organic], state.top[space] = state.top[space], organic

    def _read_drawn(self) -> None:
        state, setup = self.state, self.setup
        if not self._is_given_at("drawn", "cover", "anchor"):
            return
        covering = state.phase == Phase.COVER
        kind = Kind.ORGANIC if covering else Kind.ANCHOR
        state.drawn = self._claim(str(self.position.drawn), kind, Place.TABLE, ("drawn",))
        if covering and bin.empty_space(state, setup) != bin.NO_SPACE:
            raise InputError("nothing is covered while a space is empty", ("decision",))
        if not covering and not bin.anchor_fits(state, setup):
            raise InputError("no top organic is free for an event", ("decision",))

    def _read_deck(self) -> None:
        """With `deck`, the cards that stand nowhere are discarded. Without, they are shuffled."""
        position, state, setup = self.position, self.state, self.setup
        if position.deck is not None and position.deck_top:
            raise InputError("give either `deck` or `deck_top`", ("deck_top",))
        key = "deck_top" if position.deck is None else "deck"
        names = enumerate(position.deck or position.deck_top)
        on_top = [self._claim(name, None, Place.DECK, (key, index)) for index, name in names]
        if position.deck is None:
            places = state.place[1 : setup.num_cards + 1]
            places[places == Place.GONE] = Place.DECK
        dealing.deal_hidden(state, setup, self.seed)
        shuffled = [card for card in state.deck.tolist() if card != NONE and card not in on_top]
        deck = on_top + shuffled
        state.deck[: len(deck)] = deck[::-1]  # cards are drawn from the end
        state.deck_size = len(deck)
        state.organics_in_deck = sum(card <= setup.num_organics for card in deck)

    def _read_dice(self) -> None:
        state, setup = self.state, self.setup
        if not self._is_given_at("dice", "reroll"):
            return
        if not setup.rerolls[state.bug[state.active]]:
            raise InputError(f"seat {state.active}'s bug cannot reroll", ("decision",))
        for die, name in enumerate(DIE_NAMES):
            state.faces[die] = FACE_NAMES.index(getattr(self.position.dice, name))
            if state.faces[die] not in setup.faces[die, : setup.num_faces[die]]:
                raise InputError("the die has no such face", ("dice", name))

    def _read_history(self) -> None:
        state, offers = self.state, self.position.history
        for index, offer in enumerate(offers):
            seats = offer.maker, offer.partner
            if offer.maker == offer.partner or max(seats) >= self.setup.players:
                raise InputError("needs two different seats of this game", ("history", index))
            give, get = np.array([offer.give.amounts, offer.get.amounts])
            if not (give.any() and get.any()) or (give * get).any():
                problem = "needs something on each side, and no resource on both"
                raise InputError(problem, ("history", index))
            slot, state.offers_sent = index % MAX_HISTORY, index + 1
            state.past_maker[slot], state.past_partner[slot] = seats
            state.past_balance[slot] = get - give
            state.past_answer[slot] = Answer[offer.answer.upper()]

    def _read_offers(self) -> None:
        position, state, setup = self.position, self.state, self.setup
        is_open = self._is_given_at("offer", "build offer", "answer offer")
        declined = position.declined or [0] * setup.players
        self._check_per_seat(declined, "declined")
        accounted_for = sum(declined) + is_open
        opened = accounted_for if position.offers_opened is None else position.offers_opened
        before_trading = position.decision in ("draw", "cover", "anchor")
        most = 0 if before_trading else setup.max_offers
        if max(accounted_for, opened) > most:
            key = "offer" if is_open else "offers_opened"
            raise InputError(f"at most {most} offers can have been opened by now", (key,))
        if opened < accounted_for or declined[state.active]:
            raise InputError("does not fit the offers declined and open", ("offers_opened",))
        state.offers_opened, state.declined[: setup.players] = opened, declined
        if position.offer is not None:
            self._read_open_offer(position.offer)

    def _read_open_offer(self, offer: Offer) -> None:
        state, setup = self.state, self.setup
        maker = state.seat = state.active if offer.maker is None else offer.maker
        if offer.partner == maker or offer.partner >= setup.players:
            raise InputError("must be another player's seat", ("offer", "partner"))
        state.partner = offer.partner
        self._read_haggling(offer, maker)
        state.give[:], state.get[:] = offer.give.amounts, offer.get.amounts
        for resource, name in enumerate(RESOURCE_NAMES):
            give, get = state.give[resource], state.get[resource]
            if give and get:
                raise InputError(f"{name} is on both sides", ("offer",))
            can_give = resources.can_pass(state, setup, maker, state.partner, resource, give)
            can_get = resources.can_pass(state, setup, state.partner, maker, resource, get)
            if not (can_give and can_get):
                raise InputError(f"its giver lacks the {name}, or it passes the cap", ("offer",))
        if state.phase == Phase.ANSWER_OFFER:
            if not resources.can_send_offer(state):
                raise InputError("each side needs at least one resource", ("offer",))
            history.add_open_offer(state)
            state.seat = state.partner

    def _read_haggling(self, offer: Offer, maker: int) -> None:
        """The active bug makes the first offer, and then its two sides take turns (C17)."""
        state, setup = self.state, self.setup
        if state.active not in (maker, offer.partner) or maker >= setup.players:
            problem = f"must be between seat {state.active}, whose turn it is, and another player"
            raise InputError(problem, ("offer",))
        is_counter_offer = maker != state.active
        counters = int(is_counter_offer) if offer.counters is None else offer.counters
        if counters > setup.max_counters:
            problem = f"the option `counter_offers` allows {setup.max_counters} in a row"
            raise InputError(f"{problem}, and this is number {counters}", ("offer",))
        if counters % 2 != is_counter_offer:
            problem = f"must be even for seat {state.active}'s offer, and odd for one to it"
            raise InputError(problem, ("offer", "counters"))
        state.counters, state.counter_maker = counters, maker if counters else 0
