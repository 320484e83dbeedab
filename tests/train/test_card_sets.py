"""A run on generated card sets meets many, and plays each game to its end under one."""

import numpy as np
import pytest

import compost_env
from tests.helpers import TINY, random_actions, read
from train.opponents.mix import Mix
from train.runs.settings import Settings


def mix(**settings):
    return Mix(Settings.parse({"env": "compost", "card_sets": 1000, "num_envs": 8} | settings))


def test_each_game_is_a_whole_game_of_the_set_that_it_was_dealt_with():
    games = mix(opponents="self", total_timesteps=8000, options={"max_turns": 9})
    now, rng, copies, ended = games.look(), np.random.default_rng(0), {}, 0
    for _ in range(300):
        for rows, views in games.tables():
            for row in set(rows.tolist()) - copies.keys():
                copies[row] = compost_env.Game.under(views.ruleset, int(now.game_seed[row]))
        for row, game in copies.items():
            assert np.array_equal(now.observation[row], game.observe())
            assert np.array_equal(now.action_mask[row], game.action_mask())
        assert np.array_equal(games.state(), [copies[row].state() for row in range(8)])
        now = games.step(actions := random_actions(now.action_mask, rng))
        last = games.last_seen(np.arange(8), np.zeros(8, np.int64))
        for row, game in list(copies.items()):
            game.step(actions[row])
            assert np.array_equal(last[row], game.observe(0))
            assert game.done == (now.terminated | now.truncated)[row]
            if game.done:
                ended += 1
                del copies[row]
    assert games.card_sets_met() > ended / 2 > 10
    with pytest.raises(ValueError, match=r"several card sets; go through games\.tables"):
        games.views()


def test_no_set_comes_twice_before_all_have_come():
    games = mix(card_sets=12, total_timesteps=8, options={"max_turns": 3})
    now, rng, order = games.look(), np.random.default_rng(0), []
    while len(order) < 13:
        if order[-1:] != [cards := games.parts[0].ruleset.components_hash()]:
            order.append(cards)
        now = games.step(random_actions(now.action_mask, rng))
    assert len(set(order)) == games.card_sets_met() == 12 and order[0] == order[12]


def test_generated_cards_keep_the_sections_that_no_generator_makes():
    bugs = {f"bug {number}": {"digs": True} for number in range(5)}
    games = mix(options={"components": {"bugs": bugs, "cap": 9}}, card_generator="generated_v0")
    box = games.parts[0].ruleset.catalog.box
    assert (list(box.bugs), box.cap) == (list(bugs), 9) and box.origin.startswith("generated_v0")


@pytest.mark.parametrize("flags", ["--critic afterstates", "--algorithm td --offers-from 0.2"])
def test_report_counts_the_sets_and_names_the_components_that_they_replace(huerta, tmp_path, flags):
    (tmp_path / "own.yaml").write_text("format_version: 1\ncap: 12\n")
    arguments = (
        *TINY[:-4],
        "--card-sets",
        99,
        "--option",
        "components=own.yaml",
        "--option",
        "max_turns=3",
    )
    status, _, err = huerta.run(
        "train", "--env", "compost", *arguments, *flags.split(), "--out", "r"
    )
    assert status == 0 and "replace these of your components: cap" in err, err
    results = read("r")
    assert results["caveats"][0] in err and results["card_sets_met"] > 3
    assert f"met {results['card_sets_met']} card sets" in (tmp_path / "r/report.md").read_text()
