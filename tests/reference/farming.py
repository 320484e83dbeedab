from collections import Counter
from itertools import combinations

from tests.reference.base import GameOver, Reference

CROPS = ["apple", "corn", "wheat", "onion", "carrot", "broccoli"]
FACES = ["left", "right", "bank", "blank", "crop"]
BANK = "bank"


class Farming(Reference):
    def __init__(self, num_players=4, ending="last_with_tokens", max_turns=1000):
        super().__init__(num_players)
        self.ending, self.max_turns = ending, max_turns
        self.piles = {seat: [Token(CROPS[seat]) for _ in range(4)] for seat in range(num_players)}
        self.piles[BANK] = []
        self.out = set()
        self.roller = 0

    def play(self):
        while True:
            yield from self.take_turn()
            self.turn += 1
            self.send_out()
            self.check_end()
            if self.turn == self.max_turns:
                self.cut_off()
            self.roller = next(s for s in self.clockwise_from(self.roller + 1) if self.piles[s])

    def still_in(self):
        """Clockwise from the roller."""
        return [seat for seat in self.clockwise_from(self.roller) if seat not in self.out]

    def place(self, pile):
        return 6 if pile == BANK else (pile - self.roller) % self.players

    def take_turn(self):
        farmers = self.still_in()
        count = min(len(self.piles[self.roller]), len(farmers))
        sets = {
            sum(2 ** self.place(d) for d in dice): dice for dice in combinations(farmers, count)
        }
        dice = yield from self.decide(self.roller, "choose dice", sets)
        faces = {die: self.roll(self.roller, CROPS[die], FACES) for die in dice}
        moved = set()
        for die in dice:
            if faces[die] == "crop":
                yield from self.move_crop(CROPS[die], moved)
        for face, target in (("left", farmers[1]), ("right", farmers[-1]), ("bank", BANK)):
            for _ in range(list(faces.values()).count(face)):
                yield from self.hand_over(face, target, moved)

    def move_crop(self, crop, moved):
        piles = [*self.still_in(), BANK]
        moves = {
            64 + 7 * self.place(source) + self.place(target): (token, source, target)
            for source in piles
            for token in self.piles[source]
            for target in piles
            if token.crop == crop and token not in moved and target != source
        }
        self.move(*(yield from self.decide(self.roller, "crop face", moves)), moved)

    def hand_over(self, face, target, moved):
        tokens = {
            113 + self.place(CROPS.index(token.crop)): token
            for token in self.piles[self.roller]
            if token not in moved
        }
        assert tokens, "F5: a face always finds a token"
        token = yield from self.decide(self.roller, f"{face} face", tokens)
        self.move(token, self.roller, target, moved)

    def move(self, token, source, target, moved):
        self.piles[source].remove(token)
        self.piles[target].append(token)
        moved.add(token)

    def send_out(self):
        while leaving := [
            seat
            for seat in self.still_in()
            if not self.piles[seat] and any(self.holds(p)[CROPS[seat]] == 4 for p in self.piles)
        ]:
            for seat in leaving:
                self.out.add(seat)
                self.rewards[seat] = -1 / (self.players - 1)
                for pile in self.piles.values():
                    pile[:] = [token for token in pile if token.crop != CROPS[seat]]

    def check_end(self):
        holders = {seat for seat in range(self.players) if self.piles[seat]}
        if self.ending == "last_with_tokens":
            over = len(holders) <= 1
        else:
            over = len(self.still_in()) <= 1 or not holders
        if over:
            self.winners = holders
            for seat in self.still_in():
                self.rewards[seat] = 1 if seat in holders else -1 / (self.players - 1)
            raise GameOver

    def holds(self, pile):
        return Counter(token.crop for token in self.piles[pile])

    def position(self):
        return {
            "turn": self.turn,
            "turn_of": self.roller,
            "decision": self.decision,
            "piles": [dict(self.holds(seat)) for seat in range(self.players)],
            "bank": dict(self.holds(BANK)),
            "out": [CROPS[seat] for seat in sorted(self.out)],
        }


class Token:
    def __init__(self, crop):
        self.crop = crop
