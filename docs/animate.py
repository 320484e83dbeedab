"""Makes the README's animations: python docs/animate.py"""

from pathlib import Path

import agents
import compost_env
import farming_env
from huerta.table import film
from huerta.table.match import Match

PICTURES = Path(__file__).with_name("pictures")
FRAMES, SECONDS = 24, 1.0
GAMES = {
    "compost": compost_env.Game(3, secret_menu=True, bug_powers=True),
    "farming": farming_env.Game(2),
}

if __name__ == "__main__":
    for name, game in GAMES.items():
        bots = ["ppo", "heuristic", "greedy", "heuristic"][: game.ruleset.num_players]
        match = Match(game, [agents.load(bot, name) for bot in bots])
        while match.waits_for:
            match.play_bot()
        moves = film.moments(match, 0, len(match.actions))[-FRAMES:]
        (PICTURES / f"{name}.gif").write_bytes(film.gif(match, moves, 0, SECONDS))
