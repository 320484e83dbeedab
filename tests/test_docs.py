import re
import runpy
import shlex
import shutil

import pytest

from compost_env.cards.components import load_components
from tests.helpers import ROOT, TINY
from train.plugins.settings import PpoSettings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_generated_tables_match_the_code():
    for page, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items():
        assert page.read_text("utf-8") == text, "run python docs/generate.py"


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


def test_training_example_is_valid(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs/training.md", "yaml")[0], "utf-8")
    config = PpoSettings.layered({}, [tmp_path / "mine.yaml"])
    assert (len(config.swept()), len(config.rulesets())) == (4, 2)


BRIEFLY = {
    "train": [*TINY, "--eval-games", 3, "--option", "max_turns=9", "--total-timesteps", 256],
}


@pytest.mark.parametrize("page", sorted((ROOT / "docs/guide").glob("*.md")), ids=lambda p: p.stem)
def test_guides_commands_lead_to_results_with_intervals(huerta, tmp_path, page):
    (tmp_path / "mine.py").write_text("".join(blocks(page, "python")), "utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for line in "".join(blocks(page, "sh")).splitlines():
        _, *arguments = shlex.split(line)
        printed = huerta.prints(*arguments, *BRIEFLY.get(arguments[0], ["--games", 12]))
        assert re.search(r"[0-9] to -?[0-9]", printed), line


def test_components_example_is_valid(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs/components.md", "yaml")[0], "utf-8")
    assert list(load_components(tmp_path / "mine.yaml").organics) == ["tomate", "limón", "yerba"]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")([^)"#:]*)#?([^)":]*)[)"]', page.read_text("utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
