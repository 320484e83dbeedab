"""Random components and options, for property tests."""

from hypothesis import strategies as st

from tests.helpers import DEFAULT_BOX

RESOURCES = ["dry", "wet", "oxygen"]
seeds = st.integers(0, 2**64 - 1)


def some_of(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def mostly(low, high, extremes):
    return st.sampled_from([*range(low, high + 1)] * 8 + extremes)


def amounts(low, high, **more):
    extremes = [99] + [-99] * (low < 0)
    return some_of(**dict.fromkeys(RESOURCES, mostly(low, high, extremes)), **more)


def named(prefix, entries, low, high):
    lists = st.lists(entries, min_size=low, max_size=high)
    return lists.map(lambda items: {f"{prefix} {n}": item for n, item in enumerate(items)})


points = mostly(-3, 12, [999, -999])
faces = st.lists(st.sampled_from([*RESOURCES, "all"]), min_size=1, max_size=6)
events = st.one_of(
    st.fixed_dictionaries({"anchor": amounts(-2, 2, points=points)}),
    st.fixed_dictionaries({"drawer": amounts(-3, 3)}),
    st.fixed_dictionaries({"everyone": amounts(-3, 3)}),
)
bugs = some_of(
    discount=amounts(0, 2),
    supply_rate=mostly(2, 4, [99]),
    digs=st.booleans(),
    rerolls=st.booleans(),
    extra_bonus_dice=mostly(0, 2, [99]),
    points_per_organic=points,
    start=amounts(0, 4),
)
predators = some_of(
    level=st.integers(1, 3),
    cap=mostly(1, 12, [99]),
    web=st.booleans(),
    steals=mostly(0, 3, [99]),
    eats_every=mostly(1, 4, [999]),
)


@st.composite
def boxes(draw):
    fewest = draw(st.sampled_from([1, 15, 15, 25]))
    organics = draw(named("organic", amounts(0, 3, points=points), fewest, 36))
    names = draw(st.permutations(list(organics)))
    return {
        "cap": draw(mostly(1, 12, [99])),
        "supply": draw(st.sampled_from([1, 4, 9, 45, 9999])),
        "dice": {"plain": draw(faces), "abundance": draw(faces)},
        "organics": organics,
        "recyclable": draw(some_of(points=points)),
        "events": draw(named("event", events, 0, 12)),
        "menus": [names[start : start + 3] for start in range(0, len(names) - 2, 3)],
        "bugs": draw(named("bug", bugs, 5, 7)),
        "predators": draw(named("predator", predators, 1, 3)),
    }


@st.composite
def compost_options(draw):
    box = draw(st.none() | boxes())
    menus, all_bugs, all_predators = (
        (box or DEFAULT_BOX)[k] for k in ("menus", "bugs", "predators")
    )
    mode = draw(st.sampled_from(["competitive"] * 2 + ["coop", "solo"] * (len(menus) >= 4)))
    players = draw(st.integers(2, {"competitive": 5, "coop": 4, "solo": 2}[mode]))
    secret = [True] + ["hard"] * (mode == "competitive") if len(menus) >= players else []
    levels = [each["level"] for each in all_predators.values() if "level" in each]
    secret_menu = draw(st.sampled_from([False, *secret]))
    return {
        "counter_offers": draw(st.sampled_from([0, 1, 2, 5])) if mode == "competitive" else 0,
        "menu_points": draw(mostly(0, 3, [99])) if secret_menu or mode != "competitive" else 1,
        "offer_history": draw(st.sampled_from([0, 3, 16])),
        "components": box,
        "mode": mode,
        "num_players": players,
        "secret_menu": secret_menu,
        "bug_powers": draw(
            st.booleans() | st.permutations(list(all_bugs)).map(lambda b: b[:players])
        ),
        "predator": draw(st.sampled_from([None, "random", *all_predators, *levels])),
        "last_round": draw(st.booleans()),
        "max_offers_per_turn": draw(st.sampled_from([0, 1, 3])),
        "max_turns": draw(st.sampled_from([200, 200, 7] if box is None else [50, 50, 50, 3])),
    }


farming_options = st.fixed_dictionaries(
    {
        "num_players": st.integers(2, 6),
        "ending": st.sampled_from(["last_with_tokens", "last_standing"]),
        "max_turns": st.sampled_from([1000, 1000, 1000, 12, 1]),
    }
)
