"""`view.prompt()` and `view.parse()`."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import compost_env
import farming_env
from tabletop.text.prompting import choices
from tests.compost_positions import TRADING
from tests.helpers import GAMES, NASTY_BOX, every_table, play_randomly, played

ROLL, OFFER, ACCEPT, DECLINE = [12], [19, 23, 23, 27, 29], [31], [32]
LIKE_REPLIES = "1", "2.", "Answer: 1", "roll", "decline", "a\n# Your decision", "</think>", "or"
CONFUSING_BOX = NASTY_BOX | {
    "organics": {f"{name}{end}": {"dry": 1, "points": 2} for name in LIKE_REPLIES for end in " !?"}
}


def trading():
    return compost_env.Game(0, TRADING).view()


def check_round_trips(game, moves):
    for _ in play_randomly(game, moves=moves):
        view = game.view()
        for action in view.legal_actions:
            name = view.action_name(action)
            assert view.parse(name) == view.parse(f"Hmm.\n**Answer:** {name.upper()}.") == [action]
        for line in view.prompt().rpartition("\n# Your decision\n")[2].split("\n"):
            if line[0].isdigit():
                number = int(line.partition(".")[0])
                assert view.parse(line) == view.parse(f"{number}") == [choices(view)[number - 1]]
        for offer in view.offers()[::25]:
            assert view.parse(offer.words()) == offer.actions


@every_table
def test_every_action_is_read_back_from_its_wording_and_its_number(name, options):
    check_round_trips(GAMES[name].Game(1, **options), 80)


def test_every_offer_is_read_back_from_its_wording():
    view = trading()
    assert [view.parse(offer.words()) for offer in view.offers()] == [
        offer.actions for offer in view.offers()
    ]


@pytest.mark.parametrize("box", [NASTY_BOX, CONFUSING_BOX], ids=["markup", "like replies"])
def test_card_names_stay_text(box):
    check_round_trips(compost_env.Game(0, components=box, bug_powers=True), 40)
    prompt = played(compost_env.Game(0, components=box), moves=60).view().prompt()
    assert "\x1b" not in prompt and prompt.count("\n# Your decision") == 1


@pytest.mark.parametrize(
    ("reply", "actions"),
    [
        ("ROLL", ROLL),
        ("**1**", ROLL),
        ("one", ROLL),
        ("Option 1.", ROLL),
        ("```\nstop trading and roll\n```", ROLL),
        ('{"reasoning": "2 is poor", "answer": 1}', ROLL),
        ("<think>Answer: 2? No.</think>\nI'll roll.", ROLL),
        ("I could trade 3 dry for 1 wet with the supply, but it is dear.\n\nAnswer: 1", ROLL),
        ("Answer: 2\nOn second thought that is poor.\nFinal answer: roll", ROLL),
        ("1. stop trading and roll: safe\n2. a trade: dear\n\nSo I will roll the dice.", ROLL),
        ("Final answer: 2\nWait, that is wrong.\nAnswer: 1", ROLL),
        ("The chance is \\boxed{0.17}.\n\nAnswer: 1", ROLL),
        ("Answer: 1 (stop trading and roll)", ROLL),
        ('```json\n{"answer": "roll", "why": "Answer: 2 is poor"}\n```', ROLL),
        ("Answer: offer my 2 dry for their 1 wet to seat 1", OFFER),
        ("We offer 2 dry for 1 wet to seat 1", OFFER),
        ("offer 2 dry for 1 wet to seat 1", OFFER),
        ("### Answer\n`Offer two DRY for one wet to Seat One`", OFFER),
        ("I need wet. I'll offer seat 1 two dry in exchange for a wet.", OFFER),
        ("to 1: 2d for w", OFFER),
        ("seat 1 give dry + dry get 1 WET.", OFFER),
    ],
)
def test_reply_is_read_as_people_and_models_write_it(reply, actions):
    assert trading().parse(reply) == actions


@pytest.mark.parametrize(
    ("reply", "actions"),
    [("Yes!", ACCEPT), ("I accept the offer.", ACCEPT), ("I do not accept.", DECLINE)],
)
def test_an_offer_is_answered_in_plain_words(reply, actions):
    game = compost_env.Game(0, TRADING)
    for action in OFFER:
        game.step(action)
    assert game.view().parse(reply) == actions


def test_dice_are_named_in_any_order():
    game = farming_env.Game(0)
    view = next(
        game.view()
        for _ in play_randomly(game)
        if game.view().table["decision"] == "choose dice"
        and game.action_name(game.legal_actions()[0]).count(",") == 1
        and len(game.legal_actions()) > 1
    )
    first, second = view.action_name(action := view.legal_actions[0])[5:].split(", ")
    assert view.parse(f"Roll the {second} and {first} dice") == [action]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("", "is empty"),
        ("1 or 2", "is no choice"),
        ("trade dry", "could mean"),
        ("1. trade 3 dry for 1 wet with the supply", "could mean"),
        ("Answer: 1\nWait, that is wrong.", "is no choice"),
        ("Seat 1 thinks I will roll.", "is no choice"),
        ("~~Answer: 1~~", "is no choice"),
        ("\\boxed{\\frac{1}{1}}", "is no choice"),
        ("\\boxed{1\\%}", "is no choice"),
        ("<answer>1", "in the middle of its answer"),
        ("Answer: their 1 wet for my 1 dry to seat 1", "name what you give first"),
        ("Answer: your 3 dry for my 1 wet", "name what you give first"),
        ("Answer: I want 1 wet for 1 dry to seat 1", "is no choice"),
        ("I will not roll.", "is no choice"),
        ("Should I roll?", "is no choice"),
        ("99", "give a number from 1 to 5"),
        ("-1", "is no choice"),
        ("1.5", "is no choice"),
        ("<think>I could roll", "in the middle of its reasoning"),
        (None, "a reply is text"),
        ("offer 2 dry for 1 wet", "name one seat"),
        ("2 dry for 1 wet to 0", "cannot make an offer to seat 0 now; you can to seat 1 or 2"),
        ("5 dry for 1 wet to 1", "seat 0 has only 4 dry"),
        ("1 dry for 2 oxygen to 1", "seat 0 may not hold more than 9 oxygen"),
        ("1 wet for 2 wet to 1", "both sides"),
        ("0 dry for 1 wet to 1", "at least one"),
        ("1 gold for 1 wet to 1", "unknown resource 'gold'"),
        ("-1 dry for 1 wet to 1", "not an amount"),
    ],
)
def test_reply_that_means_no_move_or_two_is_refused_with_the_reason(reply, message):
    with pytest.raises(ValueError, match=message):
        trading().parse(reply)


def test_model_is_not_read_from_a_sentence_after_its_reasoning():
    reply = "A trade is dear. So I will roll."
    assert trading().parse(reply) == trading().parse("I will roll.", strict=True) == ROLL
    with pytest.raises(ValueError, match="end with `Answer: `"):
        trading().parse(reply, strict=True)


def test_reply_of_any_size_is_read_or_refused():
    assert trading().parse("Answer: 2. Hm. " * 300_000 + "\nAnswer: 1") == ROLL
    for odd in (
        "<think>" + "x" * 10**6 + "\nAnswer: 1",
        "[" * 10**6,
        "." * 10**6,
        "answer:" * 10**5,
    ):
        with pytest.raises(ValueError, match=r"^.{1,400}$"):
            trading().parse(odd)


AS_ASKED = "Answer: {}", "**Answer:** {}", "**Answer: {}**", "answer: `{}`.", "Final Answer: {}\n"
MARKED = (
    *(
        "<answer>{}</answer>",
        "<move>{}</move>",
        r"\boxed{{{}}}",
        r"Final Answer: $\boxed{{\text{{{}}}}}$",
    ),
    *(
        "**Final Answer:**\n\\[\n\\boxed{{{}}}\n\\]",
        r"<answer>\boxed{{{}}}</answer>",
        "### Answer\n{}",
    ),
    *(
        r"The final answer is \boxed{{\textbf{{{}}}}}.",
        "Revised answer: {}",
        "<|begin_of_box|>{}<|end_of_box|>",
    ),
)
PROSE = "I could go with {}.", "Seat 0 thinks I will {}.", "Is it {}?", "I will {}.", "- {}: risky"
THOUGHTS = (
    *("<think>{}</think>", "<thinking>\n{}\n</thinking>", "[THINK]{}[/THINK]", "{}\n</think>"),
    *(
        "<|begin_of_thought|>{}<|end_of_thought|>",
        "<ponder>{}</ponder>",
        "<reasoning>{}</reasoning>",
    ),
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
)
RETRACTIONS = "Wait, that is wrong.", "No.", "Scratch that", "Hmm, or not", "Perdón, mejor otra."


@every_table
def test_move_that_is_read_is_the_one_meant_and_a_reply_that_ends_as_asked_is_read(name, options):
    """Other moves stand in the reasoning, marked or not. Some replies end before they choose."""
    rng, read, game = random.Random(0), Counter(), GAMES[name].Game(3, **options)
    for _ in play_randomly(game, moves=60):
        view = game.view()
        moves = [(str(n), [action]) for n, action in enumerate(choices(view), 1)]
        moves += [(view.action_name(action), [action]) for action in choices(view)]
        moves += [(offer.words(), offer.actions) for offer in view.offers()[::40]]
        for _ in range(12):
            other = [
                rng.choice(AS_ASKED + MARKED + PROSE).format(rng.choice(moves)[0]) for _ in range(4)
            ]
            thought = rng.choice(THOUGHTS).format("\n".join(other[:2]))
            taken_back = other[2] + rng.choice(" \n") + rng.choice(RETRACTIONS)
            before = rng.sample([thought, taken_back, other[3]], rng.randrange(4))
            (words, meant), kind = rng.choice(moves), rng.choice([AS_ASKED, MARKED, None])
            unclosed = f"<think>{other[0]}"[: rng.randrange(8, 60)]
            ending = (
                rng.choice(kind).format(words)
                if kind
                else rng.choice([thought, taken_back, unclosed])
            )
            try:
                found = view.parse(reply := "\n".join([*before, ending]), strict=True)
            except ValueError:
                found = None
            assert found in (None, meant if kind else None), reply
            read[kind, found is not None] += 1
    for kind in (AS_ASKED, MARKED):
        assert read[kind, True] > 99 * read[kind, False]


WORDS = "offer roll trade dry wet for to seat 1 2 two or and Answer: \n . ** ² \ue00c <answer>"


@settings(max_examples=100)
@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3), max_size=12))
def test_any_reply_is_a_legal_move_or_a_value_error(words):
    game = compost_env.Game(0, TRADING)
    try:
        actions = game.view().parse(" ".join(words))
    except ValueError as error:
        assert str(error).isprintable()
    else:
        for action in actions:
            assert game.seat == 0 and action in game.legal_actions()
            game.step(action)


def test_prompt_is_the_same_whatever_is_hidden():
    position = played(compost_env.Game(1, secret_menu=True), moves=40).position()
    twin = json.loads(json.dumps(position))
    twin["deck"].reverse()
    one, two = twin["players"][1:]
    one["menu"], two["menu"] = two["menu"], one["menu"]
    games = [compost_env.Game(s, p, secret_menu=True) for s, p in ((1, position), (2, twin))]
    assert games[0].view(0).prompt() == games[1].view(0).prompt()
    assert games[0].view(1).prompt() != games[1].view(1).prompt()


def test_prompt_tells_the_rules_in_force_and_no_others():
    options = {"bug_powers": ["ant", "beetle"], "predator": "toad", "num_players": 2}
    game = compost_env.Game(0, secret_menu=True, **options)
    for words in (
        "Seat 0 is the ant: trades 2 for 1 with the supply",
        "With the toad, nobody may hold more than 5 of a resource",
        "The plain die has 3 dry, 2 wet and 1 oxygen faces",
        "Seat 0 has 3 offers left",
        "secret menu",
    ):
        assert words in game.view().prompt()
    team = compost_env.Game(0, mode="coop").view().prompt()
    assert "The team loses" in team and not {"toad", "offers", "secret"} & set(team.split())


@every_table
def test_prompt_fits_a_small_context(name, options):
    game = GAMES[name].Game(2, **options)
    longest = max(len(game.view().prompt()) for _ in play_randomly(game))
    assert 1000 < longest < {"compost": 8000, "farming": 5000}[name]


def test_prompt_says_when_its_games_keep_no_events():
    games = compost_env.batch(1, 0)
    games.reset()
    with pytest.raises(ValueError, match="keep no events"):
        games.views()[0].prompt()
