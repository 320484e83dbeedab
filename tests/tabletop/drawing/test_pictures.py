"""Scenes, the render modes, and replays as files."""

import copy
import json
import xml.etree.ElementTree as ET

import gymnasium
import numpy as np
import pytest
from PIL import Image

import agents
import compost_env
import farming_env
from tabletop.drawing.lettering import font
from tabletop.drawing.scene import Group, Text
from tabletop.play.rendering import scene_of
from tests.helpers import GAMES, NASTY, NASTY_BOX, every_game, every_table, play_randomly, played

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [each.text or "" for each in ET.fromstring(svg).iter(f"{SVG}text")]


def boxes_of_words(shapes, x=0, y=0, scale=1):
    for shape in shapes:
        if isinstance(shape, Group):
            at = x + shape.x * scale, y + shape.y * scale
            yield from boxes_of_words(shape.shapes, *at, scale * shape.scale)
        elif isinstance(shape, Text) and shape.words:
            anchor = {"start": "ls", "middle": "ms", "end": "rs"}[shape.anchor]
            box = np.array(font(100, shape.bold).getbbox(shape.words, anchor=anchor))
            yield (
                shape.words,
                (box * shape.size / 100 + [shape.x, shape.y] * 2) * scale + [x, y] * 2,
            )


@pytest.mark.parametrize("narrow", [False, True])
@every_table
def test_words_never_overlap_or_leave_the_picture_whose_size_never_changes(name, options, narrow):
    sizes, names = set(), ["a bot with a very long name, which does not fit in any panel"] * 6
    for number, game in enumerate(play_randomly(GAMES[name].Game(1, **options), moves=200)):
        if number % 11 == 0:
            scene = scene_of(game.ruleset, *game.sight(game.seat), names, narrow)
            sizes.add(scene[:2])
            words, boxes = zip(*boxes_of_words(scene.shapes), strict=True)
            low, high = np.hsplit(np.array(boxes), 2)
            assert (low >= 0).all() and (high <= scene[:2]).all()
            overlaps = (np.minimum(high, high[:, None]) - np.maximum(low, low[:, None]) > 1).all(2)
            assert [(words[a], words[b]) for a, b in np.argwhere(np.triu(overlaps, 1))] == []
    assert len(sizes) == 1


@every_table
def test_each_gesture_is_made_of_pieces_that_are_drawn_and_means_one_action(name, options):
    for game in play_randomly(GAMES[name].Game(2, **options), moves=60):
        root = ET.fromstring(game.view()._repr_svg_())
        drawn = {each.get("data-key") for each in root.iter()}
        gestures = game.ruleset.pictures().gestures(game.view().table, game.legal_actions())
        assert all(set(gesture.keys) <= drawn for gesture in gestures.values())
        assert len({tuple(gesture.keys) for gesture in gestures.values()}) == len(gestures)
        assert name == "compost" or list(gestures) == game.legal_actions()


def test_compost_picture_shows_covered_cards_events_costs_scores_and_the_offer():
    position = {
        "decision": "answer offer",
        "turn_of": 1,
        "offer": {"partner": 0, "give": {"dry": 2}, "get": {"oxygen": 1}},
        "offers_opened": 1,
        "players": [
            {"resources": {"oxygen": 7}, "composted": ["twigs", "lemon"]},
            {"resources": {"dry": 2}},
        ],
        "bin": [["lettuce", {"organic": "tomato", "event": "soggy"}], [], []],
    }
    shown = texts(compost_env.Game(0, position, num_players=2)._repr_svg_())
    tomato = shown[shown.index("tomato") - 2 :][:7]
    assert tomato == ["5", "0", "tomato", "6", "1", "soggy", "cost +2 dry, +1 pt"]
    wanted = {"3 lettuce", "16 points", "Seat 1 offers seat 0", "Seat 0 to answer the offer"}
    assert wanted <= set(shown)


def test_farming_picture_names_the_neighbour_who_gets_the_token():
    position = {
        "piles": [{"apple": 4, "corn": 1}, {"corn": 3}, {"wheat": 4}],
        "faces": ["right", "bank"],
    }
    shown = texts(farming_env.Game(0, position, num_players=3)._repr_svg_())
    assert {"Seat 0 to give a token to the right (seat 2)", "right", "bank"} <= set(shown)


def test_a_picture_shows_only_its_viewers_secret():
    env = compost_env.env(secret_menu=True, render_mode="svg")
    assert env._repr_svg_() is None
    env.reset(seed=0)
    own = ", ".join(env.position()["players"][0]["menu"])
    assert env._repr_svg_() == env.render()
    assert texts(env.render()).count("menu: secret") == 3
    menus = [words for words in texts(env.view()._repr_svg_()) if words.startswith("menu")]
    assert menus == [f"menu: {own}", "menu: secret", "menu: secret"]


@every_game
def test_rgb_array_follows_the_game(name):
    env = GAMES[name].env(render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(env.view().legal_actions[0])
    assert (before.dtype, before.shape[1:]) == (np.uint8, (800, 3))
    assert env.render().shape == before.shape and (env.render() != before).any()


@every_game
def test_human_mode_draws_each_step_in_a_window_and_can_be_copied(name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    env, twin = GAMES[name].env(render_mode="human"), GAMES[name].env(render_mode="rgb_array")
    env.metadata["render_fps"] = 0
    for each in (env, twin):
        each.reset(seed=0)
        each.step(each.view().legal_actions[0])
    surface = env._renderer._window._window.get_surface()
    assert (pygame.surfarray.array3d(surface).swapaxes(0, 1) == twin.render()).all()
    assert copy.deepcopy(env).position() == env.position()
    env.close()


@every_game
def test_record_video_makes_a_film(name, tmp_path):
    from moviepy import VideoFileClip

    env = agents.seat_env(name, "greedy", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(
        env, tmp_path / "film", video_length=3, disable_logger=True
    )
    env.reset(seed=0)
    for _ in range(2):
        env.step(env.unwrapped.action_masks().argmax())
    env.close()
    with VideoFileClip(next((tmp_path / "film").glob("*.mp4"))) as clip:
        assert (clip.size[0], clip.n_frames) == (800, 3)


@every_game
def test_replay_writes_a_gif(huerta, tmp_path, name):
    game = GAMES[name].Game(0)
    for _ in range(6):
        game.step(game.legal_actions()[0])
    (tmp_path / "game.json").write_text(json.dumps(game.record()))
    huerta.prints("replay", "game.json", "--out", "a.gif", "--first", 2, "--seconds", 0.5)
    with Image.open("a.gif") as film:
        assert (film.n_frames, film.width, film.info["duration"]) == (5, 800, 500)
    huerta.prints("replay", "game.json", "--out", "b.GIF", "--last", 0)
    for flags, message in {
        "--out a.gif": "exists already",
        "--out a.mp4": "the choices are: .gif, .html",
        "--out no/a.gif": "no folder",
        "--out c.gif --last 7": "--last: must be a whole number from 0 to 6",
        "--out c.gif --seat 9": "--seat: must be",
        "--out c.gif --seconds 0": "seconds: must be",
        "--first 1": "goes with --out",
    }.items():
        assert message in huerta.refuses("replay", "game.json", *flags.split())


def test_names_stay_text_in_pictures():
    game = played(compost_env.Game(0, components=NASTY_BOX, bug_powers=True), moves=30)
    svg = game._repr_svg_()
    assert any(words.startswith(NASTY[:8]) for words in texts(svg))
    assert "<script" not in svg and "\x1b" not in svg
