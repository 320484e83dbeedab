"""OpenSpiel's own MCTS and information-set MCTS, as bots for Huerta's arena.

huerta arena examples/openspiel_search.py:ISMCTS greedy --env compost --games 12
"""

import random

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

import agents
from huerta.openspiel import state_of

UCT_C = 2.0  # this is the default of OpenSpiel's own MCTS example


class Rollout(mcts.RandomRolloutEvaluator):
    """This is OpenSpiel's random rollout, but our engine rolls the dice, which is far faster."""

    def evaluate(self, state):
        chance, state = self._random_state, state.clone() if state.is_chance_node() else state
        while state.is_chance_node():
            outcomes, odds = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(chance.choice(outcomes, p=odds))
        seed = chance.randint(2**31)
        game, choose = state.game.reshuffled(seed), random.Random(seed).choice
        while not game.done:
            game.step(choose(game.legal_actions()))
        return game.returns[: state.num_players()]


class MCTS(agents.Bot):
    """It searches one world that agrees with its view, so it sees nobody's secrets."""

    label = "openspiel_mcts"
    reads_events = False

    def __init__(self, simulations=100):
        self.simulations = simulations

    def act(self, view):
        chance = np.random.RandomState(self.rng.integers(2**31))
        state = state_of(view, chance.randint(2**31))
        return int(self.search(state.get_game(), Rollout(1, chance), chance).step(state))

    def search(self, game, rollout, chance):
        return mcts.MCTSBot(game, UCT_C, self.simulations, rollout, random_state=chance)


class ISMCTS(MCTS):
    """It deals the hidden menus again for each simulation. OpenSpiel keeps it to compost."""

    label = "openspiel_ismcts"

    def search(self, game, rollout, chance):
        bot = ismcts.ISMCTSBot(game, rollout, UCT_C, self.simulations, random_state=chance)
        bot.set_resampler(lambda state, player: state.resample_from_infostate(player, chance.rand))
        return bot
