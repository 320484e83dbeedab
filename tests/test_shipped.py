"""The agents that come with the package. Their strength is measured in benchmarks/."""

import pickle

import agents
from agents.bots.shipped import weights_file
from agents.nn.weights import read_tensors
from agents.registry import ruleset_for
from tests.helpers import GAMES, ROOT, every_table, play_randomly
from train.config import TrainConfig

PRESETS = sorted((ROOT / "configs/train/shipped").glob("*.yaml"))


@every_table
def test_ppo_plays_every_table_and_a_seeded_copy_draws_the_same_moves(name, options):
    bot = agents.load("ppo:sample=true", name, 0)
    for game in play_randomly(GAMES[name].Game(0, **options), moves=30):
        twin = pickle.loads(pickle.dumps(bot))
        assert bot.act(game.view()) == twin.act(game.view()) in game.legal_actions()


def test_each_agent_has_run_its_preset_to_the_end_and_all_fit_in_5_mb():
    configs = [TrainConfig.layered({}, [preset]) for preset in PRESETS]
    files = [weights_file(config.ruleset()) for config in configs]
    assert set(files) == set(weights_file(ruleset_for("farming", {})).parent.glob("*.safetensors"))
    assert sum(file.stat().st_size for file in files) <= 5_000_000
    for config, file in zip(configs, files, strict=True):
        about = read_tensors(file)[1]
        assert 0 <= about["steps"] - config.total_timesteps < config.num_envs * config.n_steps
        assert about["options"] == config.ruleset().written_options()
