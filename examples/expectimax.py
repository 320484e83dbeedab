"""A Farming Dice bot that looks to the end of its turn, over every way that the dice can fall.

huerta eval examples/expectimax.py:Expectimax --env farming --players 2 --against greedy --games 200
"""

import agents


def lead(game, seat):
    """A position is worth the seat's tokens less the largest other pile."""
    sizes = [sum(pile.values()) for pile in game.view().table["piles"]]
    return sizes.pop(seat) - max(sizes)


def value(game, move, seat, turn):
    """Return what the seat can expect after an action or an outcome."""
    game = game.clone()
    game.step(move)
    if game.done or game.view().table["turn"] > turn:
        return lead(game, seat)
    if game.at_chance:
        return sum(odds * value(game, face, seat, turn) for face, odds in game.chance_outcomes())
    return max(value(game, action, seat, turn) for action in game.legal_actions())


class Expectimax(agents.Bot):
    def act(self, view):
        game, turn = view.imagine(0, chance="explicit"), view.table["turn"]
        return max(view.legal_actions, key=lambda action: value(game, action, view.seat, turn))
