"""The agents that come with the package. Their strength is measured in benchmarks/."""

import pickle

import numpy as np
import torch

import agents
from agents.bots.shipped import weights_file
from agents.nn.few_rows import FewRows
from agents.nn.network import run_network
from agents.nn.weights import read_tensors
from agents.registry import ruleset_for
from tests.helpers import GAMES, ROOT, every_table, play_randomly, random_actions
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


@every_table
def test_compiled_forward_pass_for_few_games_is_the_networks_own_and_follows_its_weights(
    name, options
):
    network = agents.load(weights_file(ruleset_for(name, options)), name).network
    few_rows, games = FewRows(network), GAMES[name].batch(5, 0, **options)
    out, rng = games.reset(), np.random.default_rng(0)
    for _ in range(40):
        with torch.no_grad():
            network.features_extractor.context.bias += 0.01
            expected = run_network(network, *map(torch.from_numpy, out[:2]))
        for ours, theirs in zip(few_rows(*out[:2]), expected, strict=False):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)
        out = games.step(random_actions(out.action_mask, rng))
    assert few_rows.is_current()
    network.double()
    assert not few_rows.is_current()
