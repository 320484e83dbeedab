"""The Compostate Bien table as a scene, and the clicks that play each action."""

from typing import Any

from compost_env.cards.components import Components
from compost_env.pictures import art
from compost_env.pictures.bin_picture import STRIP_COLOUR, bin_height, bin_of, costs
from compost_env.rules import actions
from compost_env.rules.state import DIE_NAMES, ORGANICS_TO_END, RESOURCE_NAMES
from compost_env.table import maker_of
from compost_env.words import render
from compost_env.words.ending import hopeless, seats_named, unserved
from compost_env.words.glossary import bug_words, card_words, predator_words
from compost_env.words.rulebook import medal_bars
from tabletop.drawing import widgets
from tabletop.drawing.lettering import FAINT, INK, text, two_lines
from tabletop.drawing.scene import Box, Gesture, Group, Moment, Path, Scene, Shape, disc, leaf
from tabletop.drawing.widgets import ALERT, EDGE, GREEN, HEADING, NEWS, PAPER, panel
from tabletop.guide import counted
from tabletop.ruleset import Data

COLUMN, GAP, TRAY = 380, 8, 92
TASKS = {
    "cover": "cover an organic",
    "anchor": "anchor the event",
    "trade": "trade or roll",
    "build offer": "build an offer",
    "answer offer": "answer the offer",
    "reroll": "keep or reroll",
    "compost": "compost or decline",
}
Block = tuple[Group, int]
"""A part of the picture, a column wide, and its height."""


def scene(ruleset: Any, moment: Moment) -> Scene:
    """Its size depends only on the rules, so that a game's pictures make a film."""
    table, box = moment.table, ruleset.options.box
    shared = [_tray(moment, box), *_notices(ruleset, table)]
    shared.append((Group(bin_of(table, box, COLUMN)), bin_height(table)))
    seats = [_player(ruleset, moment, seat) for seat in range(ruleset.num_players)]
    talk = _offer(table) if table["offer"] else _news(moment)
    if moment.narrow:  # the viewer's hand lies right above the cards that it pays for
        own = [] if moment.viewer is None else [seats.pop(moment.viewer)]
        width, columns = widgets.NARROW, {10: [*shared[:-1], *own, shared[-1], talk, *seats]}
    else:
        width, columns = widgets.WIDE, {14: shared, 406: [*seats, talk]}
    facts = f"turn {table['turn']} · cap {table['cap']}"
    if table["last_round_turns"]:
        facts += " · last round"
    shapes, bottom = [widgets.heading(width, ruleset.title, facts, _status(table))], 0
    for x, blocks in columns.items():
        y = HEADING
        for group, height in blocks:
            shapes.append(Group([group], x, y))
            y += height + GAP
        bottom = max(bottom, y)
    height = -(-(bottom + 2) // 16) * 16  # video codecs want whole blocks
    return Scene(width, height, PAPER, f"{ruleset.title}. {_status(table)}", shapes)


def _status(table: Data) -> str:
    if table["decision"] == "over":
        return render.result(table).removesuffix(".")
    if table["decision"] == "chance":
        return "The game waits for chance"
    return f"Seat {table['seat']} to {TASKS[table['decision']]}"


def _tray(moment: Moment, box: Components) -> Block:
    """The deck, the card that was drawn, the dice and the supply."""
    table = moment.table
    shapes: list[Shape] = [
        panel(COLUMN, TRAY),
        Box(12, 12, 50, 70, 6, "#2e5228"),
        Box(9, 9, 50, 70, 6, GREEN, "#dcebc8"),
        Path(leaf(24, 20, 30, 42), "#a9cf7e"),
        text(34, 66, len(table["deck"]), 16, "#ffffff", True, "middle"),
        *_drawn(moment, box),
        _dice(moment),
    ]
    supply: list[Shape] = [
        Box(0, 0, 62, 80, 7, PAPER),
        text(31, 14, "supply", 10, FAINT, anchor="middle"),
    ]
    for row, (name, count) in enumerate(table["supply"].items()):
        supply.append(art.resource(name, 14, 28 + 20 * row, 0.75))
        supply.append(text(56, 33 + 20 * row, count, 12, anchor="end", room=32))
    return Group([*shapes, Group(supply, 312, 6, key="supply", label="the supply")]), TRAY


def _drawn(moment: Moment, box: Components) -> list[Shape]:
    waiting = moment.table["drawn"]
    name = waiting or next((e["card"] for e in moment.events[::-1] if e["kind"] == "draw"), None)
    if name is None:
        return []
    shapes: list[Shape] = [
        Box(70, 9, 122, 74, 7, "#fbeebb" if waiting else PAPER, INK if waiting else None, 2),
        text(131, 23, "to place" if waiting else "last drawn", 10, FAINT, anchor="middle"),
        text(131, 39, name, 11.5, INK, True, "middle", room=116),
    ]
    if organic := box.organics.get(name):
        # In the bin it has the viewer's price, with any event. That is the only one to show.
        card = next((c for pile in moment.table["bin"] for c in pile if c["organic"] == name), None)
        if not (card or waiting):
            return [*shapes, text(131, 56, "it has left the bin", 10, FAINT, anchor="middle")]
        words = (
            counted(card["points"], "point")
            if card
            else f"printed: {counted(organic.points, 'point')}"
        )
        cost = card["cost"] if card else organic.model_dump(exclude={"points"})
        return [*shapes, text(131, 53, words, 10, anchor="middle"), *costs(cost, 131, 68)]
    lines = enumerate(two_lines(card_words(box, name), 11, 116))
    return shapes + [
        text(131, 56 + 14 * n, line, 11, anchor="middle", room=116) for n, line in lines
    ]


def _dice(moment: Moment) -> Group:
    faces, caption = moment.table["dice"], f"Seat {moment.table['turn_of']} rolled"
    if not faces:
        seat, faces = _last_roll(moment.events)
        caption = f"Seat {seat} rolled" if faces else "the dice"
    shapes: list[Shape] = [Box(0, 0, 106, 80, 7), text(53, 15, caption, 10, FAINT, anchor="middle")]
    for place, name in enumerate(DIE_NAMES):
        die, label = (
            art.die(faces.get(name), place == 1),
            f"{name} die: {faces.get(name, 'not rolled')}",
        )
        shapes.append(Group(die, 7 + 50 * place, 26, key=f"die {name}", label=label))
    return Group(shapes, 199, 6, key="dice", label="the dice")


def _last_roll(events: list[Data]) -> tuple[int, dict[str, str]]:
    """Whose the latest roll of both dice was, and its faces. Bonus dice come after a compost."""
    seat, faces, bonus = 0, {}, False
    for event in events:
        bonus = event["kind"] == "compost" or (bonus and event["kind"] != "turn")
        if event["kind"] == "roll" and not bonus:
            seat, faces[event["die"]] = event["seat"], event["face"]
    return seat, faces


def _notices(ruleset: Any, table: Data) -> list[Block]:
    lines = []
    if name := table["predator"]:
        words = predator_words(ruleset.options.box, name)
        if every := ruleset.options.box.predators[name].eats_every:
            words += f" (next: turn {table['turn'] + every - 1 - table['turn'] % every})"
        lines.append((f"{name}: {words}", ALERT))
    if ruleset.has_secrets:
        is_over = table["decision"] == "over"
        words = "count the points" if is_over else "leave out the hidden points"
        lines.append((f"The scores {words} of secret menus", FAINT))
    if team := table["team"]:
        medals, hungry, deck = medal_bars(ruleset.catalog), unserved(table), len(table["deck"])
        lines.append((f"Team: {counted(team['team_score'], 'point')} ({medals})", GREEN))
        menus = f"No menu card yet: {seats_named(hungry)}" if hungry else "All menus are served"
        is_lost = table["decision"] != "over" and ruleset.guide.is_lost(table)
        if lost := hopeless(table):
            menus = f"No win is left: no menu card for {seats_named(lost)}"
        elif is_lost:
            menus = "No win is left"
        in_danger = hungry or is_lost or deck < 6
        lines.append((f"{menus} · deck: {deck} left", ALERT if in_danger else GREEN))
    return [
        (
            Group(
                [panel(COLUMN, 24), text(10, 16, words, 12, fill, room=COLUMN - 20)], label=words
            ),
            24,
        )
        for words, fill in lines
    ]


def _player(ruleset: Any, moment: Moment, seat: int) -> Block:
    table, options = moment.table, ruleset.options
    player, notes = table["players"][seat], []
    if player["bug"]:
        notes.append(f"{player['bug']}: {bug_words(options.box, player['bug'])}")
    if options.deals_menus:
        done = {card["organic"] for card in player["composted"]}
        menu = [f"{name} ✓" if name in done else name for name in player["menu"] or ["secret"]]
        notes.append(f"menu: {', '.join(menu)}")
    height, name = 72 + 15 * len(notes), widgets.seat_name(moment, seat)
    deciding = seat == table["seat"] and table["decision"] != "over"
    marks = widgets.seat_mark(14, 15, deciding, seat in table["winners"])
    shapes: list[Shape] = [
        panel(COLUMN, height, deciding),
        *marks,
        text(28 if marks else 10, 20, name, 13, bold=True, room=176),
        *_bonus(moment.events, seat),
        text(COLUMN - 10, 20, counted(player["score"], "point"), 13, GREEN, True, "end", room=90),
        *(
            text(10, 79 + 15 * row, note, 11, FAINT, room=COLUMN - 20)
            for row, note in enumerate(notes)
        ),
    ]
    for place, (resource, count) in enumerate(player["resources"].items()):
        shapes.append(art.resource(resource, 20 + 52 * place, 41))
        shapes.append(text(33 + 52 * place, 47, count, 17, bold=True, room=26))
        shapes.append(text(10 + 52 * place, 63, resource, 10, FAINT))
    for place in range(ORGANICS_TO_END):
        cards = player["composted"][place : place + 1]
        shapes.append(
            Group(_slot(cards), 172 + 40 * place, 28, label="".join(map(render.card_name, cards)))
        )
    return Group(shapes, key=f"seat {seat}", label="; ".join([name, *notes])), height


def _bonus(events: list[Data], seat: int) -> list[Shape]:
    """A seat's bonus dice lie beside its name until the next turn's dice are rolled."""
    faces, bonus = list[str](), False
    for event in events:
        bonus = event["kind"] == "compost" or (bonus and event["kind"] != "turn")
        if event["kind"] == "roll" and not bonus:
            faces.clear()
        elif event["kind"] == "roll" and event["seat"] == seat:
            faces.append(event["face"])
    dice: list[Shape] = [
        Group(art.die(face, True), 242 + 21 * place, 5, 0.45, label=f"bonus die: {face}")
        for place, face in enumerate(faces[-2:])
    ]
    return dice and [text(239, 19, "bonus", 10, FAINT, anchor="end"), *dice]


def _slot(cards: list[Data]) -> list[Shape]:
    shapes: list[Shape] = [Box(0, 0, 37, 37, 6, PAPER, EDGE)]
    for card in cards:
        shapes += [art.organic(card["organic"], 16, 16, 0.66), Box(19, 23, 18, 14, 5, GREEN)]
        shapes.append(text(28, 34, card["points"], 11, "#ffffff", True, "middle", room=18))
        if card["event"]:
            shapes.append(art.event_mark(31, 6))
    return shapes


def _offer(table: Data) -> Block:
    offer, maker = table["offer"], maker_of(table)
    verb = "offers" if table["decision"] == "answer offer" else "is building an offer to"
    shapes: list[Shape] = [
        Box(0, 0, COLUMN, NEWS, 9, "#fbeebb", INK, 2),
        text(
            COLUMN / 2, 20, f"Seat {maker} {verb} seat {offer['partner']}", 12, INK, True, "middle"
        ),
        *costs(offer["give"], 115, 42),
        text(COLUMN / 2, 47, "for", 13, anchor="middle"),
        *costs(offer["get"], 265, 42),
    ]
    return Group(shapes, label=render.offer_words(maker, offer)), NEWS


def _news(moment: Moment) -> Block:
    quiet = "turn", "draw", "roll", "gain"
    told = [event["text"] for event in moment.events if event["kind"] not in quiet]
    return widgets.news(0, 0, COLUMN, told), NEWS


def legend(ruleset: Any) -> dict[str, Group]:
    """Return each mark of the picture by its meaning."""
    points: list[Shape] = [disc(0, 0, 12, GREEN), text(0, 5, 4, 14, "#ffffff", True, "middle")]
    marks = {
        **{f"The resource {name}": art.resource(name, 0, 0) for name in RESOURCE_NAMES},
        "An organic's points; its cost is under its name, with any event counted in": Group(points),
        "The plain die lies on the left": Group(art.die("dry", False), -14, -14, 0.66),
        "The abundance die lies on the right, and is the bonus die too": Group(
            art.die("dry", True), -14, -14, 0.66
        ),
        "The purple face, all, gives one of each": Group(art.die("all", True), -14, -14, 0.66),
        "The organic has an event": Group([art.event_mark(0, 0, 7)]),
        "A strip under a card is an organic that it covers, with its points and cost": Group(
            [
                Box(-15, -4, 30, 16, 4, STRIP_COLOUR, FAINT),
                Box(-15, -15, 30, 16, 4, widgets.CARD, EDGE),
            ]
        ),
    }
    if ruleset.options.bug_powers:
        yours = (
            "Your bug's power stands under your hand, and the bin's costs and points count it in"
        )
        marks[yours] = Group([text(0, 5, "-1", 14, GREEN, True, "middle")])
    if ruleset.options.deals_menus:
        bonus = counted(ruleset.options.menu_points, "more point")
        marks[f"The organic is on this seat's menu, for {bonus}; your own are counted in"] = (
            art.menu_mark(0, 0, 0)
        )
    return marks | widgets.seat_marks()


def gestures(table: Data, legal: list[int]) -> dict[int, Gesture]:
    keys = {actions.ROLL: "dice"}
    keys |= {actions.REROLL + die: f"die {name}" for die, name in enumerate(DIE_NAMES)}
    for space in range(len(table["bin"])):
        firsts = actions.COVER, actions.ANCHOR, actions.COMPOST
        keys |= {first + space: f"card {space}" for first in firsts}
        keys[actions.DIG + space] = f"under {space}"
    return {action: Gesture([keys[action]]) for action in legal if action in keys}
