"""The agents that come with the package. Their strength is measured in benchmarks/."""

import pickle

import pytest

import agents
from agents.bots.shipped import FOLDER
from agents.nn.weights import read_tensors
from compost_env.rules.actions import SEND, WITHDRAW
from tests.helpers import GAMES, ROOT, every_table, play_randomly
from train.algorithms import algorithm_for, settings_type

PRESETS = sorted((ROOT / "configs/train/shipped").glob("*.yaml"))


@every_table
def test_ppo_plays_every_table_and_a_seeded_copy_draws_the_same_moves(name, options):
    bot = agents.load("ppo:sample=true", name, 0)
    for game in play_randomly(GAMES[name].Game(0, **options), moves=30):
        twin = pickle.loads(pickle.dumps(bot))
        assert bot.act(game.view()) == twin.act(game.view()) in game.legal_actions()


@every_table
@pytest.mark.parametrize("version", ["ppo_v1", "ppo_v2", "ppo_v3", "td_v1"])
def test_ppo_withdraws_no_offer_and_plays_the_same_alone_as_in_a_batch(name, options, version):
    games = GAMES[name].batch(12, 0, **options)
    games.reset()
    bot, played = agents.load(version, name), []
    for step in range(60):
        played += (actions := bot.act_batch(views := games.views())).tolist()
        if step % 20 == 9:
            other = agents.load(version, name)
            assert actions.tolist() == [other.act(view) for view in views]
        games.step(actions)
    if games.ruleset.choices().get("max_offers_per_turn") and not games.ruleset.cooperative:
        assert SEND in played and WITHDRAW not in played


def test_each_agent_has_run_its_preset_to_the_end_and_all_fit_in_6_mb():
    assert sum(file.stat().st_size for file in FOLDER.rglob("*.safetensors")) <= 6_000_000
    agents_files = {*FOLDER.glob("*_td_v?.safetensors"), *FOLDER.glob("*_v[23].safetensors")}
    assert {file.stem for file in agents_files} == {preset.stem for preset in PRESETS}
    for preset in PRESETS:
        config, about = (
            settings_type(algorithm_for({}, preset, False)).layered({}, [preset]),
            read_tensors(FOLDER / f"{preset.stem}.safetensors")[1],
        )
        assert 1 <= about["steps"] / config.total_timesteps < 1.05  # it ends with a whole round
        assert about["options"] == config.ruleset().written_options()
        assert not about.get("test_material") and not [b for b in config.bots() if "test" in b]


def test_ppo_makes_no_offers_if_told_so():
    def offers_sent(bot):
        games = agents.batch("compost", 32, bot, 0)
        now = games.reset()
        for _ in range(10):
            now = games.step(now.action_mask.argmax(1))
        return games.pool.states["offers_sent"].sum()

    assert offers_sent("ppo:offers=false") == 0 < offers_sent("ppo")


@pytest.mark.parametrize(
    ("flags", "options"), [([], {}), (["--option", "mode=coop"], {"mode": "coop"})]
)
def test_export_writes_the_shipped_agent_of_the_table(huerta, flags, options):
    assert "choose a game with --env" in huerta.refuses("export", "ppo")
    huerta.prints("export", "ppo", "--env", "compost", *flags)
    ours, exported = (agents.load(bot, "compost") for bot in ("ppo", "sb3:model.zip"))
    for game in play_randomly(GAMES["compost"].Game(0, **options), moves=40):
        assert ours.act(game.view()) == exported.act(game.view())
