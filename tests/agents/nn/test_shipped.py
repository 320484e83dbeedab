"""The agents that come with the package. Their strength is measured in benchmarks/."""

import pickle

import numpy as np
import torch

import agents
from agents.bots.shipped import FOLDER, weights_file
from agents.nn.few_rows import FewRows
from agents.nn.network import run_network
from agents.nn.weights import read_tensors
from agents.registry import ruleset_for
from compost_env.actions import SEND, WITHDRAW
from tests.helpers import GAMES, ROOT, every_table, play_randomly, random_actions
from train.algorithms import algorithm_for, settings_type

PRESETS = sorted((ROOT / "configs/train/shipped").glob("*.yaml"))


@every_table
def test_ppo_plays_every_table_and_a_seeded_copy_draws_the_same_moves(name, options):
    bot = agents.load("ppo:sample=true", name, 0)
    for game in play_randomly(GAMES[name].Game(0, **options), moves=30):
        twin = pickle.loads(pickle.dumps(bot))
        assert bot.act(game.view()) == twin.act(game.view()) in game.legal_actions()


@every_table
def test_ppo_v1_withdraws_no_offer_and_the_expert_plays_the_same_alone_as_in_a_batch(name, options):
    games = GAMES[name].batch(12, 0, **options)
    games.reset()
    bot, expert, played = agents.load("ppo_v1", name), agents.load("expert", name), []
    for step in range(60):
        played += (actions := bot.act_batch(views := games.views())).tolist()
        if step % 20 == 9:
            assert expert.act_batch(views).tolist() == [expert.act(view) for view in views]
        games.step(actions)
    if games.ruleset.choices().get("max_offers_per_turn") and not games.ruleset.cooperative:
        assert SEND in played and WITHDRAW not in played


def test_each_agent_has_run_its_preset_to_the_end_and_all_fit_in_5_mb():
    assert sum(file.stat().st_size for file in FOLDER.glob("*.safetensors")) <= 5_000_000
    agents_files = set(FOLDER.glob("*_v[0-9].safetensors")) - set(FOLDER.glob("*_values_*"))
    assert {file.stem for file in agents_files} == {preset.stem for preset in PRESETS}
    for preset in PRESETS:
        config, about = (
            settings_type(algorithm_for({}, preset, False)).layered({}, [preset]),
            read_tensors(FOLDER / f"{preset.stem}.safetensors")[1],
        )
        assert 0 <= about["steps"] - config.total_timesteps < config.num_envs * config.n_steps
        assert about["options"] == config.ruleset().written_options()
        assert not about.get("test_material") and not [b for b in config.bots() if "test" in b]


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
