from collections import Counter
from dataclasses import dataclass
from itertools import permutations

from tests.reference.base import GameOver, Reference

RESOURCES = ["dry", "wet", "oxygen"]
MEDALS = {2: [50, 60, 70], 3: [70, 80, 90], 4: [80, 100, 120]}


@dataclass
class Organic:
    name: str
    event: str | None = None

    def written(self):
        return {"organic": self.name, "event": self.event} if self.event else self.name


class Compost(Reference):
    """`box` holds the components. The deck (top first), bugs, menus and predator come dealt."""

    def __init__(self, box, deck, bugs, menus, predator, options):
        super().__init__(len(bugs))
        self.box, self.deck, self.menus, self.options = box, list(deck), menus, options
        self.coop = options.get("mode", "competitive") != "competitive"
        self.bugs = [box["bugs"][name] if name else {} for name in bugs]
        self.predator = box["predators"][predator] if predator else {}
        self.cap = self.predator.get("cap", box["cap"])
        self.events = box["events"] | {"recyclable": {"anchor": box["recyclable"]}}
        self.supply = Counter(dict.fromkeys(RESOURCES, box["supply"]))
        self.hands = [Counter() for _ in bugs]
        self.composted = [[] for _ in bugs]
        self.bin = [[] for _ in range(3 if self.players < 3 else 6)]
        self.final_turn = None
        self.offers = []

    @property
    def active(self):
        return self.turn % self.players

    def play(self):
        for seat, bug in enumerate(self.bugs):
            self.gain(seat, bug.get("start", {}))
        while True:
            if not self.coop and not self.deck and not any(self.bin):
                self.finish()
            yield from self.draw()
            yield from self.trade()
            yield from self.roll_both()
            yield from self.compost()
            if self.turn == self.final_turn:
                self.finish()
            self.feed_predator()
            self.turn += 1
            if self.turn == self.options.get("max_turns", 200):
                self.cut_off()

    def gain(self, seat, amounts, sign=1):
        hand = self.hands[seat]
        for resource in RESOURCES:
            wanted = sign * amounts.get(resource, 0)
            if wanted >= 0:
                change = min(wanted, self.cap - hand[resource], self.supply[resource])
            else:
                change = -min(-wanted, hand[resource])
            hand[resource] += change
            self.supply[resource] -= change

    # 1. Draw

    def draw(self):
        while self.deck:
            card = self.deck.pop(0)
            if card in self.box["organics"]:
                yield from self.place(Organic(card))
                return
            event = self.events[card]
            if "anchor" not in event:
                seats = self.clockwise_from(self.active) if "everyone" in event else [self.active]
                for seat in seats:
                    self.gain(seat, event.get("everyone", event.get("drawer")))
                return
            tops = {6 + space: pile[-1] for space, pile in enumerate(self.bin) if pile}
            if free := {action: top for action, top in tops.items() if top.event is None}:
                (yield from self.decide(self.active, "anchor", free)).event = card
                return
        if self.coop:
            self.pay_team(won=False)

    def place(self, organic):
        if [] in self.bin:
            pile = self.bin[self.bin.index([])]
        else:
            pile = yield from self.decide(self.active, "cover", dict(enumerate(self.bin)))
        pile.append(organic)

    # 2. Trade

    def trade(self):
        me, hand = self.active, self.hands[self.active]
        rate = self.bugs[me].get("supply_rate", 3)
        offers_left = 0 if self.coop else self.options.get("max_offers_per_turn", 3)
        while True:
            choices = {12: ("roll", None)}
            for index, (paid, taken) in enumerate(permutations(RESOURCES, 2)):
                if hand[paid] >= rate and self.supply[taken] and hand[taken] < self.cap:
                    choices[13 + index] = ("supply", {paid: -rate, taken: 1})
            for index, partner in enumerate(self.clockwise_from(me)[1:]):
                if offers_left and any(
                    self.can_pass(me, partner, a, 1) and self.can_pass(partner, me, b, 1)
                    for a, b in permutations(RESOURCES, 2)
                ):
                    choices[19 + index] = ("offer", partner)
            kind, detail = yield from self.decide(me, "trade", choices)
            if kind == "roll":
                return
            if kind == "supply":
                self.gain(me, detail)
            else:
                offers_left -= 1
                yield from self.negotiate(me, detail)

    def can_pass(self, giver, taker, resource, count):
        held = self.hands[giver][resource] >= count
        return held and self.hands[taker][resource] + count <= self.cap

    def negotiate(self, me, partner, counters=0):
        give, get = Counter(), Counter()
        while True:
            choices = {30: "withdraw"} | ({29: "send"} if give and get else {})
            for index, resource in enumerate(RESOURCES):
                if not get[resource] and self.can_pass(me, partner, resource, give[resource] + 1):
                    choices[23 + index] = (give, resource)
                if not give[resource] and self.can_pass(partner, me, resource, get[resource] + 1):
                    choices[26 + index] = (get, resource)
            choice = yield from self.decide(me, "build offer", choices)
            if choice == "withdraw":
                return
            if choice == "send":
                break
            side, resource = choice
            side[resource] += 1
        answers = {31: "accepted", 32: "declined"}
        if counters < self.options.get("counter_offers", 0):
            answers[18 + self.clockwise_from(partner).index(me)] = "countered"
        self.offers.append(offer := [me, partner, give, get, None])
        offer[-1] = answer = yield from self.decide(partner, "answer offer", answers)
        if answer == "countered":
            yield from self.negotiate(partner, me, counters + 1)
        elif answer == "accepted":
            for seat, gains, losses in ((me, get, give), (partner, give, get)):
                self.hands[seat].update(gains)
                self.hands[seat].subtract(losses)

    # 3. Roll

    def roll_die(self, seat, die):
        return self.roll(seat, die, self.box["dice"][die])

    def collect(self, seat, face):
        self.gain(seat, dict.fromkeys(RESOURCES if face == "all" else [face], 1))

    def roll_both(self):
        me = self.active
        faces = {die: self.roll_die(me, die) for die in ("plain", "abundance")}
        if self.bugs[me].get("rerolls"):
            again = yield from self.decide(me, "reroll", {33: None, 34: "plain", 35: "abundance"})
            if again:
                faces[again] = self.roll_die(me, again)
        self.collect(me, faces["plain"])
        self.collect(me, faces["abundance"])
        if faces["abundance"] == "all":
            for seat, hand in enumerate(self.hands):
                most = max(RESOURCES, key=hand.__getitem__)
                self.gain(seat, {most: -self.predator.get("steals", 0)})

    # 4. Compost

    def anchored(self, organic):
        return self.events[organic.event]["anchor"] if organic.event else {}

    def cost(self, seat, organic):
        printed, extra = self.box["organics"][organic.name], self.anchored(organic)
        discount = self.bugs[seat].get("discount", {})
        with_event = {r: max(printed.get(r, 0) + extra.get(r, 0), 0) for r in RESOURCES}
        return {r: max(with_event[r] - discount.get(r, 0), 0) for r in RESOURCES}

    def compost(self):
        me, bug = self.active, self.bugs[self.active]
        choices = {36: None}
        for space, pile in enumerate(self.bin):
            if self.predator.get("web") and space == self.turn % len(self.bin):
                continue
            reachable = pile[::-1][: 2 if bug.get("digs") else 1]
            for depth, organic in enumerate(reachable):
                if all(self.hands[me][r] >= n for r, n in self.cost(me, organic).items()):
                    choices[37 + 6 * depth + space] = (pile, organic)
        choice = yield from self.decide(me, "compost", choices)
        if choice is None:
            return
        pile, organic = choice
        pile.remove(organic)
        self.gain(me, self.cost(me, organic), sign=-1)
        self.composted[me].append(organic)
        if len(self.composted[me]) == 5 and self.final_turn is None:
            self.final_turn = self.turn + (self.players - 1) * self.options.get("last_round", False)
        if self.turn != self.final_turn:
            for seat in [me] * bug.get("extra_bonus_dice", 0) + self.clockwise_from(me):
                self.collect(seat, self.roll_die(seat, "abundance"))

    def feed_predator(self):
        every = self.predator.get("eats_every")
        if every and (self.turn + 1) % every == 0 and any(self.bin):
            piles = [pile for pile in self.bin if pile]
            max(piles, key=lambda pile: self.box["organics"][pile[-1].name].get("points", 0)).pop()

    # The end

    def score(self, seat):
        hard = self.options.get("secret_menu") == "hard"
        menus = self.menus if hard else [self.menus[seat]]
        return sum(
            self.box["organics"][organic.name].get("points", 0)
            + self.anchored(organic).get("points", 0)
            + self.bugs[seat].get("points_per_organic", 0)
            + any(organic.name in menu for menu in menus) * self.options.get("menu_points", 1)
            for organic in self.composted[seat]
        )

    def finish(self):
        seats = range(self.players)
        if self.coop:
            served = [any(o.name in self.menus[s] for o in self.composted[s]) for s in seats]
            self.pay_team(won=all(served))
        standings = [(self.score(seat), self.hands[seat].total()) for seat in seats]
        self.winners = {seat for seat in seats if standings[seat] == max(standings)}
        for seat in seats:
            share = (seat in self.winners) / len(self.winners)
            self.rewards[seat] = (self.players * share - 1) / (self.players - 1)
        raise GameOver

    def pay_team(self, won):
        seats = range(self.players)
        medals = sum(sum(map(self.score, seats)) >= least for least in MEDALS[self.players])
        self.rewards = dict.fromkeys(seats, medals / 3 if won else -1)
        self.winners = set(seats) if won else set()
        raise GameOver

    def history_seen_by(self, seat):
        """The numbers with which that seat's observation ends."""
        length, seats = self.options.get("offer_history", 0), self.clockwise_from(seat)
        seats += [None] * (5 - self.players)
        numbers = []
        for maker, partner, give, get, answer in self.offers[::-1][:length]:
            numbers += [each == role for role in (maker, partner) for each in seats]
            numbers += [min(side[r] / 4, 1) for side in (give, get) for r in RESOURCES]
            numbers += [answer == each for each in ("accepted", "declined", "countered")]
        return numbers + [0] * (19 * length - len(numbers))

    def position(self):
        return {
            "turn": self.turn,
            "decision": self.decision,
            "hands": [{r: hand[r] for r in RESOURCES} for hand in self.hands],
            "composted": [[organic.written() for organic in own] for own in self.composted],
            "bin": [[organic.written() for organic in pile] for pile in self.bin],
            "deck": self.deck,
            "supply": dict(self.supply),
        }
