import re
import runpy
import shlex
import shutil
from importlib import import_module

import nbformat
import pytest
from nbclient import NotebookClient

from compost_env.cards.components import load_components
from tests.helpers import BRIEF, ROOT
from train.ppo_setup.settings import PpoSettings

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PUBLIC = ROOT / "docs/public.md"
PACKAGES = "tabletop", "farming_env", "compost_env", "agents", "train", "huerta"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_generated_tables_match_the_code():
    for page, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items():
        assert page.read_text("utf-8") == text, "run python docs/generate.py"


def examples(page):
    """Weights & Biases needs an account, so its example is left out."""
    return "\n".join(block for block in blocks(page, "python") if "wandb" not in block)


@pytest.mark.parametrize("page", [*filter(examples, MANUAL)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(examples(page), page.name, "exec"), {})


def test_training_example_is_valid(tmp_path):
    (tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs/training.md", "yaml")[0], "utf-8")
    config = PpoSettings.layered({}, [tmp_path / "mine.yaml"])
    assert (len(config.swept()), len(config.rulesets())) == (4, 2)


BRIEFLY = {
    "train": [*BRIEF, "--eval-games", 3, "--option", "max_turns=9", "--total-timesteps", 256],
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


def test_public_names_are_those_of_each_modules_all():
    rows = re.findall(r"^\| `([\w.]+)` \| (.+) \|$", PUBLIC.read_text("utf-8"), re.MULTILINE)
    listed = {module: sorted(re.findall(r"\w+", names)) for module, names in rows}
    assert listed == {module: sorted(import_module(module).__all__) for module in public_modules()}


def public_modules():
    """Only a public module has an `__all__`."""
    for package in PACKAGES:
        for file in (ROOT / package).rglob("*.py"):
            if re.search("^__all__ =", file.read_text("utf-8"), re.MULTILINE):
                parts = file.relative_to(ROOT).with_suffix("").parts
                yield ".".join(parts).removesuffix(".__init__")


def test_notebook_runs_and_ends_with_intervals(tmp_path):
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/svg+xml" in output.get("data", {}) for output in outputs)
    assert re.search(r"[0-9]% to [0-9]", outputs[-1]["text"])
