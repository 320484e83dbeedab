"""Populations of opponents, and generated cards. Their strength is measured in benchmarks/."""

import itertools
import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open

import agents
import compost_env
from agents.bots.shipped import weights_file
from agents.compost.hoarder import Hoarder
from agents.compost.styles import Proud, Trader
from agents.registry import entry_for, ruleset_for
from compost_env.cards.components import load_components
from compost_env.rules import actions
from tests.helpers import GAMES, TINY, every_game, every_table, read, weights
from train.opponents.settings import LARGEST_DECK

SIDES = "population_v0:train", "population_v0:test"
FARMERS = "population_v1:train", "population_v1:test"
NEWEST = "population_v2:train", "population_v2:test"
HASHES = ["b056e927b754", "8babb4d342eb", "0dd9fc921027", "0280c4d0dc43"]
MODES = [("farming", {}), ("compost", {}), ("compost", {"mode": "coop", "predator": "hen"})]


@pytest.mark.parametrize(
    ("name", "options", "sides"),
    [*((*mode, SIDES) for mode in MODES), (*MODES[0], FARMERS)],
)
def test_no_two_members_of_either_side_play_alike(name, options, sides):
    games = GAMES[name].batch(96, 0, **options)
    sides = [agents.load(side, name, 0) for side in sides]
    members = [member for side in sides for member in side.members(games.ruleset)]
    games.reset()
    played, leader = [], agents.load("heuristic", name, 0)
    for _ in range(70):
        played.append([member.act_batch(games.views()) for member in members])
        games.step(leader.act_batch(games.views()))
    by_member = np.concatenate(played, axis=1)
    for a, b in itertools.combinations(range(len(members)), 2):
        assert (by_member[a] != by_member[b]).any(), (members[a].label, members[b].label)


@every_table
def test_population_plays_every_table_and_a_copy_goes_on_alike(name, options):
    game, bot = GAMES[name].Game(0, **options), agents.load("population:test", name, 0)
    for seat in range(game.ruleset.num_players):
        bot.reset(seat)
    twin = pickle.loads(pickle.dumps(bot))
    while not game.done:
        action = bot.act(game.view())
        assert action == twin.act(game.view())
        game.step(action)


def test_members_sit_under_their_own_names_and_share_the_populations_one_chance():
    games = agents.batch("farming", 600, ["population:train", "random"], 0, num_players=2)
    labels = games.reset().opponents.ravel()
    members = entry_for("farming").populations[FARMERS[0]].rivals
    assert set(labels) == {"self", "random_v0", *(f"{FARMERS[0]}:{name}" for name in members)}
    assert 250 < (labels == "random_v0").sum() < 350


def offered(bot, game):
    """Return the partner of the offer that a bot sends, or None."""
    while (action := bot.act(game.view())) != actions.SEND:
        if not actions.OPEN_OFFER <= action < actions.SEND:
            return None
        game.step(action)
    game.step(action)
    return game.seat


def keen_to_trade():
    """Yield games in which seat 0 makes an offer, and can go on to another decision afterwards."""
    bot = agents.load("heuristic", "compost", 0)
    for seed in itertools.count():
        game = compost_env.Game(seed)
        while not game.done:
            opens = actions.OPEN_OFFER <= bot.act(game.view()) < actions.GIVE
            if game.seat == 0 and opens and not game.view().table["offers_opened"]:
                yield game.clone()
            game.step(bot.act(game.view()))


@pytest.mark.parametrize(("trait", "asks_again"), [("holds_grudges", False), ("noise", True)])
def test_grudge_lasts_until_the_next_game(trait, asks_again):
    start = next(keen_to_trade())
    bot, game = Trader("compost", **{trait: 1e-9}), start.clone()
    partner = offered(bot, game)
    game.step(actions.DECLINE)
    bot.act(game.view())
    assert (offered(bot, start.clone()) == partner) == asks_again
    bot.reset(0)
    assert offered(bot, start.clone()) == partner


@pytest.mark.parametrize(("excess", "accepts_later"), [(1, False), (9, True)])
def test_proud_member_refuses_a_good_offer_after_a_greedy_one(excess, accepts_later):
    game, bot = next(keen_to_trade()), Proud("compost", excess)
    good = game.clone()
    partner = offered(agents.load("heuristic", "compost", 0), good)
    theirs = [offer for offer in game.view().offers() if offer.partner == partner]
    greediest = max(theirs, key=lambda offer: sum(offer.get.values()) - sum(offer.give.values()))
    for action in greediest.actions:
        game.step(action)
    assert bot.act(game.view()) == actions.DECLINE
    assert (bot.act(good.view()) == actions.ACCEPT) == accepts_later


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        ("population:validation", "unknown population 'population:validation'"),
        ("population_v9:test", "the choices are: population:train, population:test"),
        ("population:test:generous", "unknown member of population_v2:test 'generous'"),
        ("population:train:hard:envy=1", "unknown parameter 'envy'"),
        ("population:train:hard:noise=2", "noise"),
        ("population:train:size=3", "size"),
    ],
)
def test_unknown_member_is_named_before_any_game(huerta, bot, message):
    assert message in huerta.refuses(
        "eval", "random", "--env", "compost", "--against", "greedy", bot
    )


def test_eval_takes_several_opponents_and_still_takes_its_bot_last(huerta):
    flags = "--env", "farming", "--games", 8
    single = huerta.json("eval", *flags, "--against", "greedy", "heuristic")
    assert (single["bot"], single["against"]) == ("heuristic_v0", "greedy_v0")
    several = huerta.json("eval", "heuristic", *flags, "--against", "greedy", " Population:Test")
    assert several["against"] == ["greedy_v0", FARMERS[1]] and several["evaluations"][0] == single
    assert several["win_rate"] == np.mean([each["win_rate"] for each in several["evaluations"]])
    repeated = "--against", "greedy", "--against", "random"
    assert "random_v0" in huerta.prints("eval", "heuristic", *flags, *repeated)


def test_generated_sets_never_change():
    hashes = [load_components(f"generated_v0:{n}").hash for n in (0, 17, 1_000_000, 1_999_999)]
    assert hashes == HASHES
    assert load_components(" Generated_v0: 17").hash == hashes[1]


def test_generated_sets_differ_and_every_organic_can_be_paid_for():
    boxes = [load_components(f"generated_v0:{n}") for n in range(60)]
    for section in ("organics", "events", "menus"):
        assert len({repr(getattr(box, section)) for box in boxes}) == len(boxes)
    assert len({repr(box.dice) for box in boxes}) > 15
    for box in boxes:
        assert {"dry", "wet", "oxygen"} <= set(box.dice.plain) & set(box.dice.abundance)
        assert all(max(card.amounts) <= 5 for card in box.organics.values())
        assert abs(np.mean([card.points for card in box.organics.values()]) - 6) < 0.3
        assert (len(box.organics), len(box.events), len(box.menus)) == (30, 12, 10)


def test_newest_generator_also_varies_the_cap_the_supply_and_the_deck():
    boxes = [load_components(f"generated:{n}") for n in range(140)]
    assert boxes[17].origin == "generated_v2:17"
    sizes = {(box.cap, box.supply, len(box.organics)) for box in boxes}
    assert len(sizes) == 140 and (5, 21, 12) in sizes
    for box in boxes:
        dearer = max((max(e.anchor.amounts) for e in box.events.values() if e.anchor), default=0)
        assert all(max(card.amounts) + dearer <= box.cap for card in box.organics.values())
    with pytest.raises(ValueError, match="have 4; every set of generated_v0 has ten"):
        compost_env.Game(components="generated:0", num_players=5, secret_menu=True)


@pytest.mark.parametrize("players", [2, 3, 5])
def test_hoarder_cannot_block_the_newest_sets_with_the_smallest_supply(players):
    for number in range(0, 140, 5):
        table = {"num_players": players, "components": f"generated:{number}"}
        result = agents.arena.evaluate(Hoarder("compost"), "compost", "heuristic", 10, **table)
        assert result["truncated"] == 0, number


def test_check_warns_of_a_set_that_hoarding_can_block(huerta, tmp_path):
    (tmp_path / "scarce.yaml").write_text("supply: 9")
    assert "hoarding can block this set" in huerta.prints("check", "scarce.yaml", "--games", 30)
    assert huerta.json("check", "generated_v1:1000000", "--games", 30)["blocked_by_hoarder"] > 0.5


def test_check_does_not_take_a_turn_limit_for_hoarding(huerta):
    result = huerta.json("check", "generated:0", "--games", 30, "--option", "max_turns=5")
    assert (result["truncated"], result["warnings"]) == (30, [])


def test_generated_set_is_named_in_flags_files_and_records(huerta, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/eval.yaml").write_text("env: compost\noptions: {components: 'generated_v0:17'}")
    result = huerta.json("eval", "greedy", "--config", "in/eval.yaml", "--games", 3)
    assert result["components_hash"] == HASHES[1]
    assert huerta.json("check", "generated:17", "--games", 6)["warnings"] == []
    game = compost_env.Game(0, components="generated:1000003")
    assert compost_env.Game.from_record(game.record()).ruleset.test_components() is not None
    assert ruleset_for("compost", {"components": "generated:999999"}).test_components() is None


@pytest.mark.parametrize("name", ["generated:", "generated:-1", "generated:2000000", "generated:x"])
def test_bad_number_of_a_generated_set_is_refused(name):
    with pytest.raises(ValueError, match="N from 0 to 1999999"):
        compost_env.Game(components=name)


def test_run_across_card_sets_and_a_population_resumes_exactly(huerta, kill_at, monkeypatch):
    met, generated = [], compost_env.Game.ruleset_type.generated
    monkeypatch.setattr(
        compost_env.Game.ruleset_type,
        "generated",
        lambda rules, number, *name: met.append(number) or generated(rules, number, *name),
    )
    arguments = "train", "--env", "compost", *TINY, "--total-timesteps", 1280, "--eval-games", 3
    arguments += "--opponents", "population:train", "--card-sets", 50, "--option", "max_turns=6"
    huerta.prints(*arguments, "--out", "whole")
    assert len(set(met) - {LARGEST_DECK}) >= 3 and max(met) < 50
    kill_at(1024)
    huerta.run(*arguments, "--out", "cut")
    huerta.prints(*arguments, "--out", "cut", "--resume")
    assert weights("cut", "checkpoint") == weights("whole", "checkpoint")
    assert read("whole")["evaluations"][-1]["against"] == NEWEST[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--env farming --card-sets 5", "--card-sets: farming has no generated cards"),
        ("--env compost --card-sets 1000001", "--card-sets"),
        ("--env compost --init-critic ppo_v0", "holds no critic of afterstates"),
        ("--env compost --critic gae --init-critic ppo", "needs --critic afterstates"),
    ],
)
def test_training_refuses_what_the_game_lacks(huerta, flags, message):
    assert message in huerta.refuses("train", *flags.split(), *TINY)


@every_game
def test_stored_work_goes_on_with_the_version_that_a_bare_name_had(huerta, tmp_path, name):
    arena = "--env", name, "--games", 2, "--option", "max_turns=6", "--out", "arena"
    huerta.prints("arena", "ppo_v0", "random", *arena)
    assert huerta.json("arena", "ppo", "random", *arena)["bots"] == ["ppo_v0", "random_v0"]
    assert weights_file(ruleset_for(name, {}), "v1").exists()


def test_run_stores_the_version_of_its_opponent_and_an_older_run_keeps_its_own(huerta, tmp_path):
    arguments = "train", "--env", "farming", *TINY, "--eval-games", 4, "--opponents", "ppo"
    huerta.prints(*arguments, "--out", "run")
    config = tmp_path / "run/config.yaml"
    assert "opponents: ppo_v3" in config.read_text()
    assert "against ppo_v3" in huerta.prints(*arguments, "--out", "run", "--resume")
    (tmp_path / "old").mkdir()
    (tmp_path / "old/config.yaml").write_text(config.read_text().replace("ppo_v3", "ppo"))
    assert "against ppo_v0" in huerta.prints(*arguments, "--out", "old", "--resume")


def test_older_run_keeps_the_population_and_the_cards_that_bare_names_meant(huerta, tmp_path):
    arguments = "train", "--env", "compost", *TINY, "--eval-games", 3, "--option", "max_turns=6"
    arguments += "--opponents", "population:train", "--card-sets", 9
    huerta.prints(*arguments, "--out", "run")
    text = (tmp_path / "run/config.yaml").read_text()
    assert f"opponents: {NEWEST[0]}" in text and "card_generator: generated_v2" in text
    (tmp_path / "old").mkdir()
    older = text.replace("population_v2", "population").replace("card_generator: generated_v2", "")
    (tmp_path / "old/config.yaml").write_text(older)
    assert f"against {SIDES[0]}" in huerta.prints(*arguments, "--out", "old", "--resume")
    about = json.loads(safe_open("old/checkpoint.safetensors", "np").metadata()["huerta"])
    assert about["settings"]["card_generator"] == "generated_v0"
