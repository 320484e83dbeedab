"""A game is a generator: it yields at each real decision, and is sent the action."""

from collections import deque


class GameOver(Exception):
    pass


class Reference:
    def __init__(self, players):
        self.players = players
        self.turn = 0
        self.rewards = {}
        self.truncated = set()
        self.winners = set()
        self.rolls = deque()  # (seat, die, face), as the engine rolled them
        self.seat, self.decision, self.legal = 0, None, []
        self._opening = True
        self._game = self.play()

    def advance(self, action=None):
        try:
            self._game.send(action)
        except GameOver:
            self.decision, self.legal = "over", []

    def decide(self, seat, decision, choices):
        """`choices` maps each legal action to its meaning. Only the opening waits on a lone one."""
        assert choices, f"no legal action for {decision}"
        opening, self._opening = self._opening, False
        if len(choices) == 1 and not opening:
            return next(iter(choices.values()))
        self.seat, self.decision, self.legal = seat, decision, sorted(choices)
        return choices[(yield)]

    def roll(self, seat, die, faces):
        roller, rolled, face = self.rolls.popleft()
        assert (roller, rolled) == (seat, die)
        assert face in faces
        return face

    def clockwise_from(self, seat):
        return [(seat + step) % self.players for step in range(self.players)]

    def cut_off(self):
        self.truncated = set(range(self.players)) - set(self.rewards)
        self.rewards |= dict.fromkeys(self.truncated, 0)
        raise GameOver
