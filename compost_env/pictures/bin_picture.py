"""The bin as part of a scene: each space's top organic, its event, and the cards under it."""

from compost_env.cards.components import Components
from compost_env.pictures import art
from compost_env.words.glossary import amounts, card_words
from compost_env.words.render import card_with_cost
from tabletop.drawing.lettering import FAINT, INK, text, two_lines
from tabletop.drawing.scene import Box, Group, Shape, disc
from tabletop.drawing.widgets import ALERT, CARD, EDGE, GOLD, GREEN
from tabletop.ruleset import Data

WIDTH, HEIGHT, STRIP = 116, 142, 27
STRIPS = 2
"""Under a top card there is room to name so many."""
ROW = HEIGHT + STRIPS * STRIP + 8
STRIP_COLOUR = "#e9dfc6"
BAD_EVENT, GOOD_EVENT = "#f8d9d2", "#fbeebb"
WOOD, SOIL, HOLLOW = "#a9744a", "#523a27", "#463020"


def bin_height(table: Data) -> int:
    return len(table["bin"]) // 3 * ROW + 10


def bin_of(table: Data, box: Components, width: int) -> list[Shape]:
    shapes: list[Shape] = [Box(2, 2, width - 4, bin_height(table) - 4, 10, SOIL, WOOD, 4)]
    for space, pile in enumerate(table["bin"]):
        row, column = divmod(space, 3)
        place: list[Shape] = [Box(0, 0, WIDTH, HEIGHT, 8, HOLLOW)]
        if pile:
            place = [*_covered(table, space, pile[-2::-1]), _top_card(table, box, space)]
        else:
            place.append(text(WIDTH / 2, 76, f"space {space}", 12, "#c9b08f", anchor="middle"))
        if space == table["webbed"]:
            tag = text(WIDTH - 32, 50, "webbed", 10, "#ffffff", True, "middle")
            place += [*art.web(WIDTH, HEIGHT), Box(WIDTH - 59, 39, 54, 15, 5, "#55606b"), tag]
        shapes.append(Group(place, 10 + (WIDTH + 6) * column, 10 + ROW * row))
    return shapes


def _top_card(table: Data, box: Components, space: int) -> Group:
    card, middle = table["bin"][space][-1], WIDTH / 2
    shapes: list[Shape] = [
        Box(0, 0, WIDTH, HEIGHT, 8, CARD, EDGE),
        art.organic(card["organic"], middle, 33, 1.2),
        disc(17, 17, 13, GREEN),
        text(17, 22, card["points"], 15, "#ffffff", True, "middle", room=24),
        text(WIDTH - 7, 15, space, 10, FAINT, anchor="end"),
    ]
    lines = two_lines(card["organic"], 11.5, WIDTH - 8, bold=True)
    for row, line in enumerate(lines):
        y = 77 - 6 * (len(lines) - 1) + 12 * row
        shapes.append(text(middle, y, line, 11.5, INK, True, "middle", room=WIDTH - 8))
    shapes += costs(card["cost"], middle, 99 if card["event"] else 111)
    shapes += [art.menu_mark(15, 47, seat) for seat in _on_menus(table, [card])]
    if event := card["event"]:
        anchor = box.events[event].anchor if event in box.events else None
        is_bad = (anchor or box.recyclable).points < 0
        shapes += [
            Box(3, 111, WIDTH - 6, 28, 6, *((BAD_EVENT, ALERT) if is_bad else (GOOD_EVENT, GOLD))),
            text(middle, 123, event, 10, INK, True, "middle", room=WIDTH - 10),
            text(middle, 135, _effect(box, event), 10, INK, anchor="middle", room=WIDTH - 10),
        ]
    return Group(shapes, key=f"card {space}", label=f"Space {space}: {card_with_cost(card)}")


def _on_menus(table: Data, cards: list[Data]) -> list[int]:
    """Return the seats whose known menus have any of these cards."""
    names, players = {card["organic"] for card in cards}, enumerate(table["players"])
    return [seat for seat, player in players if not names.isdisjoint(player["menu"] or ())]


def _effect(box: Components, name: str) -> str:
    """Say what an anchored event does, in the room of one short line."""
    anchor = box.events[name].anchor if name in box.events else None
    if anchor is None or not any(anchor.amounts):
        return card_words(box, name)
    change = ", ".join(amounts(anchor, "+{} {}", "-{} {}")).replace("oxygen", "oxy")
    return f"cost {change}" + (f", {anchor.points:+} pt" if anchor.points else "")


def costs(cost: dict[str, int], middle: float, y: float) -> list[Shape]:
    """Each resource that is not 0, as a number and an icon."""
    wanted = {name: count for name, count in cost.items() if count}
    shapes: list[Shape] = [] if wanted else [text(middle, y + 5, "nothing", anchor="middle")]
    for place, (name, count) in enumerate(wanted.items()):
        x = middle + 36 * (place - len(wanted) / 2)
        shapes.append(text(x + 17, y + 5, count, 14, bold=True, anchor="end", room=17))
        shapes.append(art.resource(name, x + 26, y, 0.82))
    return shapes


def _covered(table: Data, space: int, cards: list[Data]) -> list[Shape]:
    """From the top down. The last strip stands for all the rest, and its tooltip lists them."""
    shapes: list[Shape] = []
    for depth, card in enumerate(cards[:STRIPS]):
        rest = cards[depth:] if depth == STRIPS - 1 else [card]
        more = f"+{len(rest) - 1}" if rest[1:] else ""
        words = f"{card['points']} {card['organic']}"
        strip: list[Shape] = [
            Box(0, -10, WIDTH, STRIP + 10, 7, STRIP_COLOUR, FAINT),
            text(6, 11, words, 10, room=WIDTH - 10 - 9 * len(more)),
            text(WIDTH - 5, 11, more, 10, bold=True, anchor="end"),
            Group(costs(card["cost"], 0, 0), WIDTH / 2, 19.5, 0.72),
            *([art.event_mark(10, 20, 4)] if card["event"] else []),
        ]
        for place, seat in enumerate(_on_menus(table, rest)):
            ribbon = [art.menu_mark(0, 0, seat)]
            strip.append(
                Group(ribbon, WIDTH - 9 - 11 * place, 19, 0.6, label=f"on seat {seat}'s menu")
            )
        label = f"Covered: {'; '.join(map(card_with_cost, rest))}"
        key = f"under {space}" if depth == 0 else ""
        shapes.insert(0, Group(strip, 0, HEIGHT + STRIP * depth, key=key, label=label))
    return shapes
