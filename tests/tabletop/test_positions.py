"""Positions, records and transcripts."""

import json
import os

import numpy as np
import pytest
from hypothesis import given, settings

import compost_env
import farming_env
from huerta.table.transcript import transcript
from tabletop.rng import imagined_seed
from tests import strategies
from tests.compost_positions import FOUR, player
from tests.helpers import GAMES, ROOT, every_game, every_table, play_env, play_randomly, played


def through_json(data):
    return json.loads(json.dumps(data, sort_keys=True))


def every_field(game):
    state = game._states[0]
    fields = {name: state[name].tolist() for name in state.dtype.names}
    if "deck" in fields:  # the copies of the recyclable are all alike
        first = game.ruleset.setup.first_recyclable
        fields["place"][first:] = sorted(fields["place"][first:])
        fields |= {
            key: np.minimum(fields[key], first).tolist() for key in ("deck", "event_on", "drawn")
        }
    return fields | {"legal": game.legal_actions()}


def check_round_trips(module, options, seed):
    for game in play_randomly(module.Game(seed, **options), seed, moves=60):
        loaded = module.Game(imagined_seed(1), through_json(game.position()), **options)
        assert every_field(loaded) == every_field(game.clone(seed=1))
    replayed = module.Game.from_record(through_json(game.record()))
    assert (every_field(replayed), replayed.events()) == (every_field(game), game.events())


@settings(max_examples=25)
@given(strategies.farming_options, strategies.seeds)
def test_farming_position_and_record_give_back_the_very_same_state(options, seed):
    check_round_trips(farming_env, options, seed)


@settings(max_examples=25)
@given(strategies.compost_options(), strategies.seeds)
def test_compost_position_and_record_give_back_the_very_same_state(options, seed):
    check_round_trips(compost_env, options, seed)


@every_table
def test_game_from_a_hand_written_position_replays_from_its_record_file(name, options, tmp_path):
    (tmp_path / "position.yaml").write_text("Turn Of: '1'", encoding="utf-16")
    env = GAMES[name].env(**options)
    env.reset(seed=4, options={"position": tmp_path / "position.yaml"})
    assert env.view().seat == 1
    play_env(env)
    (tmp_path / "record.json").write_text(json.dumps(env.record()), encoding="utf-8-sig")
    assert GAMES[name].Game.from_record(tmp_path / "record.json").position() == env.position()


def test_record_carries_its_components(tmp_path):
    path = tmp_path / "box.yaml"
    path.write_text("organics: {limón: {dry: 1, points: 2}, no: {wet: 1}}\nmenus: []", "utf-8")
    game = played(compost_env.Game(0, components=path))
    path.unlink()
    assert compost_env.Game.from_record(through_json(game.record())).position() == game.position()


def test_what_a_position_leaves_out_is_dealt_from_the_seed():
    options = {"secret_menu": True, "bug_powers": True}
    position = {"players": [{}, {"bug": "ant"}, {}], "bin": [["tomato"]], "deck_top": ["rain"]}
    first, again, other = (compost_env.Game(s, position, **options).position() for s in (0, 0, 1))
    assert first == again != other
    assert (first["deck"][0], len(set(first["deck"])), first["players"][1]["bug"]) == (
        "rain",
        42,
        "ant",
    )
    assert len({each["bug"] for each in first["players"]}) == 3


@every_game
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "old_v9"}, "version: this is 'old_v9', not '.*_v0', whose rules may differ"),
        ({"game": "chess"}, "game: this is 'chess'"),
        ({"format": "position"}, "format: this is 'position', not 'record'"),
        ({"format_version": 2}, "a newer Huerta"),
        ({"actions": [48]}, r"actions\[0\]: illegal action 48"),
        ({"actions": [-1, 12]}, r"actions\[1\]: .*the game is over"),
        ({"options": {"on_illegal": "forfeit"}, "actions": [48]}, r"actions\[0\]: illegal action"),
        ({"options": {"num_players": 1}}, "options.num_players"),
        ({"options": {"components": "box.yaml"}}, "options.components: (must be written|unknown)"),
        ({"position": {"turn": -1}}, "position.turn"),
        ({"seed": None}, "seed: must be a whole number"),
    ],
)
def test_record_that_cannot_replay_is_refused_with_the_reason(name, change, message):
    with pytest.raises(ValueError, match=message):
        GAMES[name].Game.from_record(GAMES[name].Game(0).record() | change)


@every_game
def test_record_must_say_which_version_of_the_game_it_is(name):
    record = GAMES[name].Game(0).record()
    del record["version"]
    with pytest.raises(ValueError, match="version: is missing"):
        GAMES[name].Game.from_record(record)


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"piles": [{"apple": 4}]}, "1 piles for 3 players"),
        ({"piles": [{"apple": 4}, {"apple": 1}, {}]}, "5 apple tokens"),
        ({"piles": [{"apple": 4}, {"corn": 3}, {"wheat": 4}], "bank": {}}, "3 corn tokens"),
        ({"bank": {"onion": 1}}, "bank.onion: unknown crop"),
        ({"bank": {"wheat": 4}}, "seat 2 would be out"),
        ({"bank": {"wheat": 1}, "out": ["wheat"]}, "left the game"),
        ({"piles": [{"apple": 3}, {"corn": 4}, {"apple": 1}], "out": ["wheat"]}, "seat 2 is out"),
        ({"out": ["apple"]}, "turn_of: seat 0 is out"),
        ({"out": ["corn", "Corn"]}, "listed twice"),
        ({"out": ["corn", "wheat"]}, "the game is over"),
        ({"piles": [{"apple": 4, "corn": 1, "wheat": 1}, {}, {}]}, "the game is over"),
        ({"piles": [{}, {"corn": 4, "apple": 1}, {"wheat": 4}]}, "it would pass"),
        ({"faces": ["left"] * 4}, "more faces than the 3 dice"),
        ({"faces": ["left", "bank"], "bank": {"apple": 3}}, "than the roller has tokens"),
        ({"faces": ["corn", "corn"]}, "no die is left"),
        ({"faces": ["left"], "moved": ["corn"]}, "cannot have taken corn"),
        ({"decision": "left face"}, "the faces make it 'choose dice'"),
        ({"turn": 1000}, "below max_turns"),
        ({"turn_of": 3}, "from 0 to 2"),
        ({"game": "compost"}, "this is 'compost'"),
    ],
)
def test_impossible_farming_position_is_refused_by_name(position, message):
    with pytest.raises(ValueError, match=message):
        farming_env.Game(0, position, num_players=3)


OFFER = {"decision": "answer offer", "players": [player(1, 1), player(0, 1)]}


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"players": [{}]}, "players: lists 1 seats"),
        ({"players": [player(10), {}]}, r"players\[0\].resources.dry: 10 is more than the cap"),
        ({"players": [player(9), player(9)]}, "more dry than the box's 12"),
        ({"players": [{}, {"composted": [*FOUR, "lemon"]}]}, "the game would be over"),
        ({"players": [{"bug": "ant"}, {}]}, "`bug_powers` does not allow ant"),
        (
            {"players": [{"menu": ["tomato", "eggshell", "twigs"]}, {}]},
            "need the option `secret_menu`",
        ),
        ({"predator": "hen"}, "`predator` does not allow hen"),
        ({"bin": [["tomato"], ["Tomato"]]}, r"bin\[1\]\[0\]: Tomato is placed too often"),
        ({"bin": [["tomato"]], "deck": ["tomato"]}, r"deck\[0\]: tomato is placed too often"),
        ({"deck": ["recyclable"] * 2}, "this game has 1"),
        ({"bin": [["tomatoe"]]}, "unknown card 'tomatoe'.*mean 'tomato'"),
        ({"bin": [["rain"]]}, "rain is not an organic"),
        ({"bin": [[{"organic": "lemon", "event": "rain"}]]}, "not an event that is anchored"),
        ({"bin": [[]] * 4}, "4 spaces of 3"),
        ({"deck": [], "deck_top": ["rain"]}, "either"),
        ({"decision": "cover", "drawn": "lemon"}, "while a space is empty"),
        ({"decision": "anchor", "drawn": "soggy"}, "no top organic is free"),
        ({"decision": "anchor"}, "drawn: is needed"),
        ({"drawn": "lemon"}, "drawn: has no place"),
        ({"decision": "reroll", "dice": {"plain": "dry", "abundance": "dry"}}, "cannot reroll"),
        ({"decision": "draw", "deck": []}, "would end"),
        ({"decision": "over"}, "is over"),
        ({"turn": 3, "turn_of": 0}, "turn 3 is seat 1's"),
        ({"offers_opened": 4}, "at most 3"),
        (OFFER | {"offer": {"partner": 0}}, "another player's seat"),
        (OFFER | {"offer": {"partner": 1, "give": {"dry": 1}}}, "each side needs"),
        (OFFER | {"offer": {"partner": 1, "give": {"dry": 2}}}, "lacks the dry"),
        (OFFER | {"offer": {"partner": 1, "give": {"wet": 1}, "get": {"wet": 1}}}, "both sides"),
    ],
)
def test_impossible_compost_position_is_refused_by_name(position, message):
    with pytest.raises(ValueError, match=message):
        compost_env.Game(0, position, num_players=2, components={"supply": 12})


@every_game
def test_transcript_is_unchanged(name):
    """If a rule has changed on purpose, raise the game's version and set HUERTA_REWRITE=1."""
    folder = ROOT / "tests/transcripts"
    text = transcript(GAMES[name].Game.from_record(folder / f"{name}.json"))
    if os.environ.get("HUERTA_REWRITE"):
        (folder / f"{name}.txt").write_text(text)
    assert text == (folder / f"{name}.txt").read_text()
