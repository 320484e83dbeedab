"""The language-model bot on a real llama.cpp server. CONTRIBUTING.md says how to run this."""

import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest

import agents
import farming_env
from agents.bots.language_model.crowding import queue_for

MODEL = os.environ.get("HUERTA_TEST_GGUF")
CONTEXT = 1024
"""One prompt of Farming Dice fits in so many tokens, and two do not."""


@pytest.fixture
def url(monkeypatch):
    if not (MODEL and shutil.which("llama-server")):
        pytest.skip("it needs llama-server, and a model's file in HUERTA_TEST_GGUF")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--offline --host 127.0.0.1 --port {port} -c {CONTEXT} -np 4 --kv-unified -t 1"
    with subprocess.Popen(["llama-server", "-m", MODEL, *flags.split()]) as server:
        client = httpx.Client(transport=httpx.HTTPTransport(retries=9))
        try:
            while client.get(f"http://127.0.0.1:{port}/health").status_code != 200:
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def test_real_server_with_a_small_shared_context(url):
    games = agents.batch("farming", 3, opponents="self", seed=0, events=True)
    now = games.reset()
    while (now.action_mask.sum(1) > 1).sum() < 2:
        now = games.step(now.action_mask.argmax(1))
    name = f"llm:model=any,url={url},temperature=0,retries=1"

    bot = agents.load(f"{name},structured=true,max_tokens=120", "farming")
    bot.act_batch(games.views())
    assert bot.usage["moves"] >= 2 and not bot.usage["shortened"]
    with queue_for(url).turn() as room:
        assert room == 1

    rambling = agents.load(f"{name},ignore_eos=true,max_tokens={CONTEXT}", "farming")
    game = farming_env.Game(seed=0)
    while len(game.legal_actions()) < 2:
        game.step(game.legal_actions()[0])
    with pytest.raises(ValueError, match="give it a longer context"):
        rambling.act(game.view())
