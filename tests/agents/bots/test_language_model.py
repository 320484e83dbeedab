"""The language-model bot, with the real `openai` client and a stand-in server on loopback."""

import csv
import itertools
import json
import pickle
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import agents
import compost_env
from agents.bots.base import Unavailable
from agents.bots.language_model.chat import Chat
from tests.compost_positions import TRADING
from tests.helpers import read

KEY = "sk-not-a-real-key-0123456789"
SHORT = "--env", "farming", "--players", 2, "--option", "max_turns=4"


class StandIn(BaseHTTPRequestHandler):
    """The server's `answer` gives a reply's text, a status, a status with a body, or raw bytes."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        answer, status = self.server.answer(request["messages"]), 200
        if isinstance(answer, int):
            status, body = answer, json.dumps({"error": {"message": f"bad {KEY}"}}).encode()
        elif isinstance(answer, tuple):
            status, body = answer[0], json.dumps(answer[1]).encode()
        elif not isinstance(body := answer, bytes):
            usage = {"prompt_tokens": 1000, "completion_tokens": 3}
            body = json.dumps({"choices": [{"message": {"content": answer}}], "usage": usage})
            body = body.encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *_):
        pass  # a client that has timed out has gone


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.answer = [], lambda messages: "Answer: 1"
        server.retry_after = None
        server.bot = f"llm:model=tiny:1b,url=http://127.0.0.1:{server.server_port}/v1,retries=1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The waits between tries are noted, and take no time."""
    noted, wait_after = [], Chat._wait_after

    def brief(*arguments):
        noted.append(wait := wait_after(*arguments))
        return wait and 0.001

    monkeypatch.setattr(Chat, "_wait_after", brief)
    return noted


def said(content, finish="stop", usage=None, **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": usage}


def in_turn(*answers):
    answers = iter(answers)
    return lambda messages: next(answers)


def test_a_whole_offer_is_one_reply(server):
    view, bot = (
        compost_env.Game(0, TRADING).view(),
        agents.load(f"{server.bot},max_tokens=9", "compost"),
    )
    server.answer = in_turn(f"I need it.\n**Answer:** {view.offers()[0].words()}")
    assert bot.act(view) == view.offers()[0].actions
    messages = [{"role": "user", "content": view.prompt()}]
    wanted = {"model": "tiny:1b", "messages": messages, "max_tokens": 9, "key": f"Bearer {KEY}"}
    assert server.requests == [wanted]
    assert KEY.encode() not in pickle.dumps(bot)


@pytest.mark.parametrize(
    ("answers", "retries", "fallbacks"),
    [((429, "1"), 0, 0), (("99", "1"), 1, 0), ((None, ""), 1, 1)],
    ids=["rate limit", "unreadable once", "empty twice"],
)
def test_it_asks_again_once_with_the_reason_and_then_falls_back(
    server, answers, retries, fallbacks
):
    view, bot = compost_env.Game(0, TRADING).view(), agents.load(server.bot, "compost", 0)
    server.answer = in_turn(*answers)
    assert bot.act(view) in view.legal_actions
    assert (bot.usage["retries"], bot.usage["fallbacks"]) == (retries, fallbacks)
    assert bot.usage["prompt_tokens"] == 1000 * (1 + retries)
    last = server.requests[1]["messages"][-1]["content"]
    assert ("is empty" in last, "99 is no choice" in last) == (bool(fallbacks), "99" in answers)


def test_a_forced_move_is_neither_asked_for_nor_counted(server):
    view, bot = compost_env.Game(0).view(), agents.load(server.bot, "compost")
    assert [bot.act(view)] == view.legal_actions
    assert server.requests == [] and not bot.usage["moves"]


def test_many_games_are_asked_for_at_once(server):
    games = compost_env.batch(24, seed=0, events=True)
    now = games.reset()
    for _ in range(4):
        now = games.step(now.action_mask.argmax(axis=1))
    views = games.views()
    together = threading.Barrier(sum(len(view.legal_actions) > 1 for view in views), timeout=30)
    server.answer = lambda messages: (together.wait(), "1")[1]
    moves = agents.load(f"{server.bot},concurrency=24", "compost").act_batch(views)
    assert moves == [view.legal_actions[:1] for view in views] and together.parties > 5


@pytest.mark.parametrize("answer", [401, 429, 500, b"<html>", b"{}", b'{"choices": []}', "late"])
def test_a_server_that_gives_no_reply_is_never_a_fallback(server, answer):
    server.answer = lambda messages: time.sleep(1) if answer == "late" else answer
    bot = agents.load(f"{server.bot},timeout={0.1 if answer == 'late' else 30}", "compost")
    with pytest.raises(Unavailable, match="gave no reply") as failure:
        bot.act(compost_env.Game(0, TRADING).view())
    assert KEY not in str(failure.value) and not bot.usage["moves"]


def test_a_server_that_is_down_stops_each_command_with_one_message(server, huerta):
    server.answer = lambda messages: 503
    for command in (["eval"], ["arena", "random"], ["collect"]):
        status, out, err = huerta.run(*command, server.bot, *SHORT, "--games", 60)
        assert (status, out, err.count("\n"), "gave no reply" in err) == (2, "", 1, True)


def test_a_stopped_arena_keeps_its_games_and_replies_and_ends_as_an_unbroken_one(
    server, huerta, tmp_path
):
    def answer(messages):
        return f"{KEY}?" if len(messages[0]["content"]) % 3 else "1"

    flags = "arena", server.bot, "random", *SHORT, "--games", 32, "--workers", 1, "--out"
    server.answer = answer
    whole, needed = huerta.json(*flags, "whole"), len(server.requests)
    usage = whole["language_models"][server.bot]
    assert usage["moves"] + usage["retries"] == needed == usage["prompt_tokens"] / 1000
    assert 0 < usage["fallbacks"] == usage["retries"] < usage["moves"]

    server.requests.clear()
    server.answer = lambda messages: (
        503 if len(server.requests) > 0.8 * needed else answer(messages)
    )
    status, _, err = huerta.run(*flags, "broken")
    assert status == 2 and "16 games and the stored replies are kept" in err
    server.answer = answer
    server.requests.clear()
    printed = huerta.prints(*flags, "broken")
    assert len(server.requests) < 0.4 * needed
    assert f"{usage['fallbacks']} of those fell back on a random choice" in printed
    resumed = read("broken", "summary.json")
    assert (resumed["leaderboard"], resumed["language_models"]) == (
        whole["leaderboard"],
        whole["language_models"],
    )
    files = sorted((tmp_path / "broken/conversations").iterdir())
    talks = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert len(talks) == usage["moves"] and max(talk["game"] for talk in talks) == 31
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_conversations_that_cannot_be_written_stop_the_run_and_a_cut_line_is_asked_again(
    server, tmp_path
):
    view, bot = compost_env.Game(0, TRADING).view(), agents.load(server.bot, "compost")
    bot.begin(tmp_path / "no/such/folder.jsonl")
    with pytest.raises(Unavailable, match="cannot write"):
        bot.act(view)
    (file := tmp_path / "talks.jsonl").write_text('{"game": 0, "se')
    for _ in range(2):
        bot.begin(file)
        bot.act(view)
        bot.reset(view.slot)
    assert len(server.requests) == 2


def test_eval_shows_the_counts_even_beside_a_folder_named_llm(server, huerta, tmp_path):
    (tmp_path / "llm").mkdir()
    printed = huerta.prints("eval", server.bot, *SHORT, "--games", 4)
    assert f"made {len(server.requests)} moves. It was asked again for 0" in printed


@pytest.mark.parametrize(
    ("bot", "message"),
    [
        ("llm", "missing a required argument: 'model'"),
        ("llm:model=m", "missing a required argument: 'url'"),
        ("llm:model=m,url=localhost:8000", "url: must be a whole address"),
        (f"llm:model=m,url=http://me:{KEY}@localhost/v1", "a key goes in OPENAI_API_KEY"),
        (f"llm:model=m,url=http://localhost/v1,api_key={KEY}", "set OPENAI_API_KEY"),
    ],
)
def test_there_is_no_default_address_and_no_key_in_a_name(bot, message):
    with pytest.raises(ValueError, match=message) as refusal:
        agents.load(bot, "compost")
    assert KEY not in str(refusal.value)


def asked(server, *answers, parameters=""):
    """Return the bot after one decision, and its move. Choice 1 is to roll, which is action 12."""
    bot, server.answer = agents.load(server.bot + parameters, "compost", 0), in_turn(*answers)
    return bot, bot.act(compost_env.Game(0, TRADING).view())


def test_any_field_is_sent_and_the_models_name_stays_text(server):
    server.bot = server.bot.replace("tiny:1b", "3.10")
    fields = ",max_completion_tokens=500,reasoning_effort=low,seed=7"
    fields += ',stop=["a,b"],provider={"sort": "price"}'
    asked(server, "1", parameters=fields)
    wanted = {"model": "3.10", "max_completion_tokens": 500, "reasoning_effort": "low", "seed": 7}
    assert (wanted | {"stop": ["a,b"], "provider": {"sort": "price"}}).items() <= server.requests[
        0
    ].items()


def test_structured_output_lists_only_moves_that_are_read_back(server):
    view = compost_env.Game(0, TRADING).view()
    reply = json.dumps({"reasoning": "Answer: 2", "answer": view.offers()[0].words()})
    assert asked(server, reply, parameters=",structured=true")[1] == view.offers()[0].actions
    schema = server.requests[0]["response_format"]["json_schema"]["schema"]
    moves = [
        view.parse(json.dumps({"answer": each}), True)
        for each in schema["properties"]["answer"]["enum"]
    ]
    assert len({*map(tuple, moves)}) == len(moves) == 5 + len(view.offers())


@pytest.mark.parametrize(
    ("first", "cut_off"),
    [
        pytest.param(said("Answer: 2", "length"), 1, id="cut off"),
        pytest.param(
            said(None, "length", reasoning="Answer: 2"), 1, id="vLLM and Ollama: cut off in thought"
        ),
        pytest.param(said("", reasoning_content="Answer: 2"), 0, id="older vLLM: only reasoning"),
        pytest.param(said([{"type": "thinking", "text": "Answer: 2"}]), 0, id="parts of thought"),
        pytest.param(said("Answer: 2", "content_filter"), 0, id="OpenAI: filtered"),
        pytest.param(said(None, refusal="I cannot help."), 0, id="OpenAI: refusal"),
    ],
)
def test_reply_that_is_unfinished_or_only_reasoning_is_asked_for_again(server, first, cut_off):
    bot, move = asked(server, first, "Answer: 1")
    assert (move, bot.usage["retries"], bot.usage["cut_off"]) == (12, 1, cut_off)


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param((429, {"error": {"code": "rate_limit_exceeded"}}), id="OpenAI: rate limit"),
        pytest.param((503, {"error": "server busy"}), id="Ollama: queue full"),
        pytest.param(said("Answer: 2", "abort"), id="vLLM: aborted"),
        pytest.param(
            (200, {"error": {"code": 502, "message": "down"}}), id="OpenRouter: error in a 200"
        ),
        pytest.param(said("Answer: 2", "error"), id="OpenRouter: provider fails midway"),
        pytest.param((408, {"error": {"code": 408}}), id="OpenRouter: time-out"),
    ],
)
def test_passing_fault_is_waited_out_for_minutes_and_never_charged(server, waits, fault):
    server.bot = server.bot.removesuffix(",retries=1")
    bot, move = asked(server, *[fault] * 12, "Answer: 1")
    assert move == 12 and sum(waits) > 120
    assert bot.usage == {"moves": 1, "prompt_tokens": 1000, "completion_tokens": 3} | dict.fromkeys(
        ("retries", "fallbacks", "cut_off", "shortened", "overlong"), 0
    )


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param((429, {"error": {"type": "insufficient_quota"}}), id="OpenAI: no credit"),
        pytest.param(
            (400, {"error": {"code": "unsupported_parameter"}}), id="OpenAI: unknown field"
        ),
        pytest.param(
            (400, {"error": {"message": "maximum context length"}}), id="vLLM: prompt too long"
        ),
        pytest.param(
            (404, {"error": {"message": "model not found"}}), id="Ollama: model not pulled"
        ),
        pytest.param((200, {"error": {"code": 402}}), id="OpenRouter: no credit"),
    ],
)
def test_lasting_fault_stops_at_once_with_the_servers_words(server, fault):
    with pytest.raises(Unavailable, match=str(next(iter(fault[1]["error"].values())))):
        asked(server, fault, "Answer: 1")
    assert len(server.requests) == 1


def test_overlong_reply_is_not_repeated(server):
    assert asked(server, said("Hm. " * 50_000, "length"), "Answer: 1")[1] == 12
    assert len(server.requests[1]["messages"][1]["content"]) <= 300


def test_second_asking_that_cannot_fit_is_sent_as_the_prompt_alone(server):
    full = 400, {"error": {"message": "This model's maximum context length is 1024 tokens"}}
    bot, move = asked(server, "Hm.", full, "Answer: 1")
    assert (move, bot.usage["retries"], bot.usage["fallbacks"]) == (12, 1, 0)
    assert server.requests[2] == server.requests[0]


def test_any_other_refusal_of_a_second_asking_stops_the_run(server):
    with pytest.raises(Unavailable, match="roles must alternate"):
        asked(server, "Hm.", (400, {"error": {"message": "roles must alternate"}}))


@pytest.mark.parametrize("when", ["0", "2", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_refusal_that_says_when_to_try_again_is_tried_again(server, when):
    server.retry_after = when
    assert asked(server, 402, "Answer: 1")[1] == 12


@pytest.mark.parametrize(
    "words",
    [
        "Failed to parse input at pos 3: <|channel|>",
        "The model produced output that does not match the expected peg-native format",
    ],
)
def test_output_that_llama_cpp_cannot_parse_is_the_models_fault(server, words):
    bot, _ = asked(server, *[(500, {"error": {"message": words}})] * 2)
    assert (len(server.requests), bot.usage["retries"], bot.usage["fallbacks"]) == (2, 1, 1)


def test_request_that_times_out_in_a_moving_queue_keeps_its_tries(server):
    def one_slot(messages):
        if (place := next(places)) < 2:
            together.wait()
        time.sleep(1.5 * (place == 0))
        return "1"

    places, together = itertools.count(), threading.Barrier(2, timeout=30)
    server.answer, view = one_slot, compost_env.Game(0, TRADING).view()
    bot = agents.load(server.bot.replace("retries=1", "retries=0,timeout=1"), "compost")
    assert bot.act_batch(view.stacked().picked([0, 0])) == [[12], [12]]


@pytest.mark.parametrize(
    ("read", "written", "alert"), [(200, 3, "longer context"), (1000, 50, "more tokens than")]
)
def test_result_says_when_the_server_ignored_a_limit(server, huerta, read, written, alert):
    usage = {"prompt_tokens": read, "completion_tokens": written}
    server.answer = lambda messages: said("1", usage=usage)
    result = huerta.json("eval", f"{server.bot},max_completion_tokens=9", *SHORT, "--games", 2)
    assert [alert in each for each in result["alerts"]] == [True]


@pytest.mark.parametrize("command", ["eval", "arena random", "bench --tracks seen --games 2"])
def test_table_shows_the_share_of_fallbacks_even_if_it_is_small(server, huerta, command):
    flags = SHORT[:2] if "bench" in command else (*SHORT, "--games", 2)
    name, *more = command.split()
    printed = huerta.prints(name, server.bot, *more, *flags)
    assert "random fallbacks" in printed and " 0.0%" in printed


def test_server_that_stalls_and_fails_costs_no_game(server, huerta):
    server.answer = lambda messages: time.sleep(0.8) or 503 if len(server.requests) == 1 else "1"
    flags = "--games", 2, "--option", "max_turns=2", "--move-time", 0.2, "--workers", 1
    summary = huerta.json("arena", server.bot, "random", *SHORT, *flags)
    assert summary["forfeited"] == 0 and len(server.requests) > 1


def test_replies_beside_a_failure_are_kept_and_the_run_resumes_with_other_limits(
    server, huerta, tmp_path
):
    def stored():
        files = (tmp_path / "out/conversations").iterdir()
        return [json.loads(line) for file in files for line in file.read_text().splitlines()]

    good = said("1", usage={"prompt_tokens": 10**30, "completion_tokens": "many"}, reasoning="Hm.")
    flags = (
        "random",
        *SHORT,
        "--option",
        "max_turns=12",
        "--games",
        64,
        "--workers",
        1,
        "--out",
        "out",
    )
    third = itertools.count(-2)
    server.answer = lambda messages: (time.sleep(0.5), good)[1] if next(third) else 401
    assert "gave no reply" in huerta.refuses("arena", f"{server.bot},concurrency=32", *flags)
    assert len(stored()) == len(server.requests) - 1 > 1
    server.answer, again = lambda messages: good, server.bot.replace("retries=1", "timeout=9")
    usage = huerta.json("arena", again, *flags)["language_models"][again]
    assert (usage["moves"], usage["prompt_tokens"]) == (len(server.requests) - 1, 0)
    games = list(csv.DictReader((tmp_path / "out/games.csv").read_text().splitlines()))
    for talk in stored():
        assert talk["reward"] == float(games[talk["game"]][f"reward_{talk['seat']}"])
        assert talk["messages"][1]["reasoning"] == "Hm."


def test_result_opens_with_a_warning_when_chance_played_for_the_model(server, huerta):
    server.answer = lambda messages: "No idea."
    for command in (["eval"], ["arena", "random"]):
        printed = huerta.prints(*command, server.bot, *SHORT, "--games", 4)
        assert "WARNING: 100% of the moves of llm:" in "".join(printed.splitlines()[:2])


@pytest.mark.parametrize(
    ("limit", "usage", "is_the_models"),
    [
        (",max_tokens=500", {"completion_tokens": 30}, False),
        ("", {"completion_tokens": 30}, False),
        (",max_tokens=30", {"completion_tokens": 30}, True),
        (",max_tokens=500", {"completion_tokens": 30, "total_tokens": 1238}, True),
        ("", {"completion_tokens": 3000}, True),
    ],
)
def test_reply_is_charged_as_cut_off_only_if_it_had_its_room(server, limit, usage, is_the_models):
    bot, view = agents.load(server.bot + limit, "compost"), compost_env.Game(0, TRADING).view()
    server.answer = lambda messages: said("Let me", "length", {"prompt_tokens": 738} | usage)
    if is_the_models:
        bot.act(view)
    else:
        with pytest.raises(Unavailable, match=r"at 30 tokens.*longer context"):
            bot.act(view)
    assert bot.usage["fallbacks"] == is_the_models


def test_requests_that_crowd_a_shared_context_are_sent_fewer_at_a_time(server):
    together, only_one = threading.Barrier(4), threading.Lock()
    full = 500, {"error": {"message": "Context size has been exceeded."}}

    def answer(messages):
        if len(server.requests) <= 4:
            together.wait(10)
            return full
        if not only_one.acquire(blocking=False):
            return full
        time.sleep(0.01)
        only_one.release()
        return "Answer: 1"

    server.answer = answer
    games = agents.batch("compost", 4, opponents="self", seed=0, events=True)
    now = games.reset()
    while (now.action_mask.sum(1) == 1).any():
        now = games.step(now.action_mask.argmax(1))
    bot = agents.load(server.bot.replace("retries=1", "retries=0"), "compost")
    bot.act_batch(games.views())
    assert (bot.usage["moves"], bot.usage["fallbacks"]) == (4, 0)


def test_structured_prompts_ask_for_json_each_time(server):
    server.answer = in_turn("{}", '{"answer": 1}')
    agents.load(f"{server.bot},structured=true", "compost").act(compost_env.Game(0, TRADING).view())
    for question in server.requests[-1]["messages"][::2]:
        assert "Reply in JSON" in question["content"] and "End with" not in question["content"]


def test_seats_prompts_share_the_rules_as_their_start():
    game = compost_env.Game(0, TRADING)
    first, second = (game.view(seat).prompt().partition("# Your seat") for seat in (0, 1))
    assert first[0] == second[0] and len(first[0]) > len(first[2]) / 2
