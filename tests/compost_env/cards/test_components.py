import codecs
import json

import pytest
import yaml

import compost_env
from compost_env.cards.components import DEFAULT_FILE, default_components, load_components
from tabletop.storage.files import parse_document
from tests.helpers import DEFAULT_BOX, played

CLEAN = """\
cap: 7
organics:
  limón: {dry: 1, points: 3}
  no:
    wet: 2
    points: 4
  007: {oxygen: 1}
menus:
  - [limón, no, 007]
bugs:
  mole: {digs: true}
"""
DATA = {
    "cap": 7,
    "organics": {
        "limón": {"dry": 1, "points": 3},
        "no": {"wet": 2, "points": 4},
        "007": {"oxygen": 1},
    },
    "menus": [["limón", "no", "007"]],
    "bugs": {"mole": {"digs": True}},
}
SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows line ends": CLEAN.replace("\n", "\r\n").encode(),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big end": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16, no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ó", "o\u0301").encode(),
    "tabs": CLEAN.replace("  ", "\t").replace(": ", ":\t").encode(),
    "one tab among spaces": CLEAN.replace("  limón:", "\tlimón:").encode(),
    "pasted with its fence": f"```yaml\n{CLEAN}```\n".encode(),
    "JSON with a comment": f"// my box\n{json.dumps(DATA)}".encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "letter case": CLEAN.replace("cap", "CAP").replace("dry", "Dry").replace("[li", "[LI").encode(),
    "quoted numbers": CLEAN.replace("cap: 7", "cap: '7'").replace("3", '" 3.0"').encode(),
    "yes": CLEAN.replace("true", "Yes").encode(),
    "document marks": f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
    "merge key": CLEAN.replace("{dry: 1, p", "{<<: {dry: 1, points: 9}, p").encode(),
    "JSON": json.dumps(DATA).encode(),
    "JSON, packed and sorted": json.dumps(DATA, separators=(",", ":"), sort_keys=True).encode(),
    "JSON with tabs": json.dumps(DATA, indent="\t", ensure_ascii=False).encode("utf-16"),
}
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n"
    for last, name in zip("abcdefghijk", "bcdefghijkl", strict=True)
)
DEEP_ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000))


def write(tmp_path, content):
    path = tmp_path / "box.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("form", SAVED_AS)
def test_file_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    path = write(tmp_path, SAVED_AS[form])
    assert load_components(path).written() == load_components(DATA).written()
    games = (compost_env.Game(0, components=source) for source in (path, DATA))
    assert next(games).position() == next(games).position()


def test_emoji_in_json_is_one_character(tmp_path):
    path = write(tmp_path, json.dumps({"bugs": {"\N{BUG}": {}, "\\ud83d\\udc1b": {}}}))
    assert list(load_components(path).bugs) == ["\N{BUG}", "\\ud83d\\udc1b"]


def test_section_replaces_the_default_whole_and_the_others_stay():
    box = load_components(DATA)
    assert (list(box.bugs), box.organics["007"].points, box.cap) == (["mole"], 0, 7)
    assert (box.events, box.supply) == (default_components().events, 45)


def test_hash_tells_sets_apart_but_not_their_spelling():
    assert load_components(DEFAULT_FILE).hash == load_components({"CAP": "9"}).hash
    assert load_components({"cap": 8}).hash != default_components().hash


def test_largest_set_plays_in_the_same_spaces():
    names = [f"card {number}" for number in range(100)]
    box = {
        "organics": {name: {"dry": 99, "points": -999} for name in names},
        "events": {f"{name}!": {"anchor": {"dry": -99, "points": 999}} for name in names},
        "menus": [names[start : start + 3] for start in range(0, 99, 3)],
        "bugs": {name: {} for name in names},
        "predators": {name: {"eats_every": 999} for name in names},
    }
    options = {"num_players": 5, "secret_menu": True, "bug_powers": True, "predator": "random"}
    game = compost_env.Game(0, components=box, max_offers_per_turn=0, **options)
    assert len(compost_env.Game(0, {}, components=box, **options).position()["deck"]) == 203
    assert played(game).observe().shape == compost_env.Game(0).observe().shape
    assert abs(game.state()).max() <= 1


FAULTS = [
    (
        "organics:\n  a: {dry: 1}\n  a: {dry: 2}",
        r"line 3: organics.a: is listed twice \(first on line 2",
    ),
    ("organics:\n  Tomato: {}\n  tomato: {}", "line 3: organics.tomato: is listed twice"),
    (
        '{"events": {"a": {"drawer": {}},\n"a": {"drawer": {}}}}',
        "line 2: events.a: is listed twice",
    ),
    ("cap: 1\nCap: 2", "line 2: Cap: is given twice"),
    ("events:\n  tomato: {drawer: {}}", "line 2: events.tomato: this name belongs to an organic"),
    ("organics:\n  a:\n    oxigen: 1", "line 3: organics.a.oxigen: unknown field.*mean 'oxygen'"),
    ("cap: 9\norganic: {}", "line 2: organic: unknown field.*mean 'organics'"),
    (
        "menus:\n  - [tomato, lemon,\n     limon]",
        r"line 3: menus\[0\]\[2\]: unknown organic 'limon'",
    ),
    ("menus:\n  - [tomato, lemon]", "line 2: .*a menu has 3 organics"),
    (
        "menus:\n  - [tomato, lemon, twigs]\n  - [orange, lemon, lettuce]",
        "line 3: .*lemon is on a menu",
    ),
    ("organics: {kale: {dry: 1}}", "line 1: organics: the default menus need 'tomato'"),
    ("organics: {}", "there are 0 organics"),
    ("events:\n  a: {anchor: {}, drawer: {}}", "line 2: events.a: an event has exactly one"),
    ("events:\n  a:", "line 2: events.a: an event has exactly one"),
    ("events:\n  a: {drawer: {points: 1}}", "events.a.drawer.points: unknown field"),
    ("dice: {plain: [dry]}", "line 1: dice.abundance: is missing"),
    ("dice: {plain: [], abundance: [all]}", "dice.plain: there are 0 faces"),
    ("dice: {plain: [mud], abundance: [all]}", "unknown value 'mud'.*dry, wet, oxygen, all"),
    ("bugs:\n  a: {supply_rate: 1}", "line 2: bugs.a.supply_rate: .*from 2 to 99"),
    ("bugs:\n  a: {digs: perhaps}", "must be true or false"),
    ("predators: {random: {}}", "predators.random: the predator option reads"),
    ("supply: 32768", "supply: must be a whole number from 1 to 9999, not 32768"),
    ("supply: 1.000", "supply: must be a whole number"),
    ("supply: 1,000", "supply: must be a whole number"),
    ("cap: 4.5", "cap: must be a whole number"),
    ("cap: true", "cap: must be a whole number"),
    ("cap: " + "9" * 5000, "cap: must be a whole number"),
    ("organics: {a: {dry: -1}}", "organics.a.dry: .*from 0 to 99"),
    (f"bugs: {{{'x' * 61}: {{}}}}", "at most 60 characters"),
    (
        yaml.dump({"organics": {f"o{n}": {} for n in range(101)}}),
        "101 organics; the limit is 1 to 100",
    ),
    ("organics: [tomato]", "organics: must be a mapping"),
    ("format_version: 2", "a newer Huerta"),
    ("cap: !!python/object/apply:os.getcwd []", "line 1: the tag .* is not supported"),
    ("cap: 1\n---\ncap: 2", "several documents"),
    ("bugs:\n  a:\n\tdigs: true", "line 3: tabs and spaces are mixed"),
    ("cap: &a [*a]", "refers to nothing"),
    (BOMB, "passes the limit of 300,000 values"),
    ("[" * 30 + "]" * 30, "nesting passes the limit of 20"),
    (DEEP_ALIASES, "nesting passes the limit"),
    ("[" * 100_000, "nesting"),
    ("\t" + "[" * 100_000, "nesting"),
    ("#" * 4_000_001, "larger than the limit"),
    (b"\x89PNG\r\n\x1a\n\x00\x00", "is not text"),
    ("# nothing", "is empty"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_fault_is_refused_with_file_line_and_field(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"box.yaml.*{message}"):
        load_components(write(tmp_path, content))


def test_no_card_bug_or_predator_is_named_in_engine_code():
    code = "".join(path.read_text() for path in DEFAULT_FILE.parent.glob("*.py"))
    names = [
        name for key in ("organics", "events", "bugs", "predators") for name in DEFAULT_BOX[key]
    ]
    assert [name for name in names if f'"{name}"' in code] == []


def test_check_says_what_is_wrong_in_one_line(huerta, tmp_path):
    write(tmp_path, "cap: 9\nbugs:\n  mole: {dig: true}")
    assert huerta.refuses("check", "box.yaml").startswith(
        "error: box.yaml, line 3: bugs.mole.dig: "
    )


def test_check_sums_up_the_set_and_shows_an_unfair_bug(huerta, tmp_path):
    write(tmp_path, 'bugs: {a: {}, b: {}, c: {}, "[bold]\\e[2J": {points_per_organic: 9}}\ncap: 4')
    report = huerta.json("check", "box.yaml", "--games", 200)
    assert report["summary"]["counts"] == {
        "organics": 30,
        "events": 12,
        "menus": 10,
        "bugs": 4,
        "predators": 4,
    }
    assert report["bugs"]["[bold]\x1b[2J"]["ci"][0] > 0.6 > report["bugs"]["a"]["ci"][1]
    assert sum(seat["rate"] for seat in report["seats"]) == pytest.approx(
        1 - report["truncated"] / 200
    )
    assert sum("costs more of a resource" in each for each in report["warnings"]) == 4
    printed = huerta.prints("check", "box.yaml", "--games", 20)
    assert "[bold]\\x1b[2J" in printed and "\x1b" not in printed


def test_check_reports_a_deck_that_runs_out(huerta, tmp_path):
    report = huerta.json("check", write(tmp_path, CLEAN + "events:"), "--games", 30)
    assert (report["deck_runs_out"]["rate"], report["bugs"], report["coop"]) == (1, None, None)
    assert "too few bugs" in huerta.prints("check", "box.yaml", "--games", 3)


@pytest.mark.parametrize("name", ["€uro", "limón", "яблоко"])
def test_short_file_in_utf_8_keeps_its_names(name):
    assert parse_document(f"bot: {name}".encode(), "short").data == {"bot": name}
