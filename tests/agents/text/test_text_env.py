"""Games as text: `agents.text_env`, `agents.text_batch`, and chats for fine-tuning."""

import contextlib
import functools
import json
import runpy

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

import agents
from tests.helpers import ROOT, every_table


@every_table
def test_whole_game_takes_one_step_for_each_reply(name, options):
    env, steps, ended = agents.text_env(name, "greedy", **options), 0, ()
    prompt, info = env.reset(seed=0)
    while not any(ended):
        view, steps = env.view(), steps + 1
        assert prompt == view.prompt() and len(view.legal_actions) > 1 and info["seat"] == view.seat
        actions = (
            view.offers()[-1].actions if view.offers() and steps % 2 else view.legal_actions[-1:]
        )
        reply = (
            "Answer: 1"
            if actions[0] in view.partners().values() and not actions[1:]
            else view.reply(actions)
        )
        prompt, reward, *ended, info = env.step(reply)
        assert not info["unreadable"] and (reward == 0 or any(ended))
    assert (reward > 0) == info["won"] or options.get("mode")
    with pytest.raises(RuntimeError, match="call reset"):
        env.step("1")


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_gymnasium_accepts_it():
    check_env(agents.text_env("farming"), skip_render_check=True)


def test_unreadable_reply_costs_and_is_asked_again_until_a_random_choice_is_played():
    env = agents.text_env("farming", unreadable_cost=0.25, attempts=3)
    first, _ = env.reset(seed=1)
    for reply, reason in (("I could pick 1. So I will pick 1.", "no choice"), (None, "cut off")):
        prompt, reward, _, _, info = env.step(reply)
        assert reward == -0.25 and reason in info["unreadable"]
        assert prompt.startswith(first) and reason in prompt.splitlines()[-1]
    prompt, reward, *_ = env.step("")
    assert reward == -0.25 and not prompt.startswith(first)


def test_dense_reward_is_the_change_in_values_and_counts_an_offer_once_it_is_accepted():
    class Accepts(agents.Bot):
        def act(self, view):
            return view.legal_actions[0]

    for opponent, accepted in ((Accepts(), True), ("greedy", False)):
        env = agents.text_env("compost", opponent, dense_reward=2)
        env.reset(seed=0)
        while not (view := env.view()).offers():
            env.step("1")
        reward = env.step(view.reply(view.offers()[0].actions))[1]
        change = (agents.values(env.view()) - agents.values(view))[view.seat]
        assert reward == pytest.approx(2 * change, abs=1e-6) and bool(reward) == accepted
    while env.view().table["decision"] != "compost":
        env.step("1")
    assert env.step("decline")[1] < -0.01


def test_rows_of_a_group_start_each_game_alike_and_every_row_always_has_a_prompt():
    games, rng = (
        agents.text_batch("farming", 6, "random", seed=0, group_size=3),
        np.random.default_rng(0),
    )
    now = games.reset()
    starts = [[(prompt, seed)] for prompt, seed in zip(now.prompts, now.game_seed, strict=True)]
    while min(map(len, starts)) < 3:
        now = games.step([str(n) for n in rng.integers(1, 3, 6)])
        assert all("\n2. " in prompt for prompt in now.prompts) and not any(now.unreadable)
        for row in np.flatnonzero(now.terminated | now.truncated):
            starts[row].append((now.prompts[row], now.game_seed[row]))
    firsts = [tuple(each[:3]) for each in starts]
    assert firsts == [firsts[0]] * 3 + [firsts[3]] * 3 and len({*firsts[0], *firsts[3]}) == 6


def test_self_play_asks_and_pays_every_seat():
    games, seats = agents.text_batch("compost", 1, "self", seed=0), set()
    now, teacher = games.reset(), agents.load("greedy", "compost", 0)
    while not now.terminated[0]:
        [view] = games.views()
        seats.add(int(now.seat[0]))
        now = games.step([view.reply([teacher.act(view)])])
    assert seats == {0, 1, 2} and sorted(now.rewards[0]) == [-0.5, -0.5, 1]


@pytest.mark.parametrize("replies", ["11", ["1"], ["1", 1], None])
def test_replies_of_the_wrong_kind_change_nothing(replies):
    games = agents.text_batch("farming", 2, seed=0)
    before = games.reset().prompts
    with pytest.raises(ValueError, match="repl"):
        games.step(replies)
    assert games.look().prompts == before


def test_chats_hold_whole_offers_and_rewards_and_a_stopped_file_resumes(huerta, tmp_path):
    flags = (
        "collect",
        "heuristic",
        "--env",
        "compost",
        "--format",
        "chat",
        "--name",
        "talk-v0",
        "--games",
    )
    huerta.prints(*flags, 4)
    whole = (file := tmp_path / "datasets/talk-v0.jsonl").read_text()
    chats = [json.loads(line) for line in whole.splitlines()]
    assert [each["role"] for each in chats[0]["prompt"] + chats[0]["completion"]] == [
        "user",
        "assistant",
    ]
    assert any(chat["completion"][0]["content"].startswith("Answer: offer") for chat in chats)
    assert all("# Recent events" in chat["prompt"][0]["content"] for chat in chats[:1])
    assert {chat["reward"] for chat in chats} <= {-0.5, 1} and chats[-1]["game_number"] == 3
    file.write_text(whole[: len(whole) // 2])
    assert huerta.json(*flags, 4)["steps"] == len(chats) and file.read_text() == whole
    assert "holds other data" in huerta.refuses(*flags, 4, "--seed", 1)
    assert "more than 2 games" in huerta.refuses(*flags, 2) and file.read_text() == whole


def test_grpo_example_gives_a_group_one_decision_and_a_cut_off_reply_no_move():
    example = runpy.run_path(ROOT / "examples/trl_grpo.py")
    first, second = (example["Decision"]("farming", 2) for _ in range(2))
    assert first.reset(seed=5) == second.reset(seed=5) != example["Decision"]("farming", 2).reset(6)
    assert example["played"](first, "1", [7], ends=[2, 9]) == (-1, False)
    assert example["played"](second, "1", [7, 9], ends=[2, 9])[1]


def test_vector_in_processes_gives_the_real_prompts_or_the_remedy():
    makers = [functools.partial(agents.text_env, "farming", "random")]
    with pytest.raises(ValueError, match="shared_memory=False"):
        AsyncVectorEnv(makers)
    with contextlib.closing(AsyncVectorEnv(makers, shared_memory=False)) as envs:
        assert envs.reset(seed=0)[0] == SyncVectorEnv(makers).reset(seed=0)[0]


def test_prompt_with_any_name_is_in_the_space():
    env = agents.text_env(
        "compost", components={"bugs": {f"limón {n}": {} for n in range(3)}}, bug_powers=True
    )
    prompt, _ = env.reset(seed=0)
    assert "limón" in prompt and prompt in env.observation_space
