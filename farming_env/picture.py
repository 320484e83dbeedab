"""The Farming Dice table as a scene, and the clicks that play each action."""

from farming_env import art
from farming_env.actions import HAND_OVER, MOVE_CROP
from farming_env.guide import dice_to_roll, receiver
from farming_env.render import result
from farming_env.state import BANK, CROP_NAMES, PILES
from tabletop.drawing import widgets
from tabletop.drawing.lettering import FAINT, text
from tabletop.drawing.scene import Box, Gesture, Group, Moment, Scene, Shape, disc
from tabletop.drawing.widgets import CARD, HEADING, NARROW, NEWS, PAPER, WIDE, panel
from tabletop.ruleset import Data, Ruleset

PLOT_WIDTH, PLOT_HEIGHT = 186, 102
TRAY_WIDTH, TRAY_HEIGHT = 252, 68
FIELD, FURROW = "#a9c47f", "#9dba72"
_BOTTOM, _TOP, _LEFT, _RIGHT = (288, 444), (288, 68), 24, 552
PLACES = {
    2: [_BOTTOM, _TOP],
    3: [_BOTTOM, (_LEFT, 130), (_RIGHT, 130)],
    4: [_BOTTOM, (_LEFT, 256), _TOP, (_RIGHT, 256)],
    5: [_BOTTOM, (_LEFT, 336), (_LEFT, 120), (_RIGHT, 120), (_RIGHT, 336)],
    6: [_BOTTOM, (_LEFT, 346), (_LEFT, 166), _TOP, (_RIGHT, 166), (_RIGHT, 346)],
}
"""By the number of farmers, where each one's plot lies, clockwise."""


def scene(ruleset: Ruleset, moment: Moment) -> Scene:
    table, players = moment.table, ruleset.num_players
    plots, bank, tray = [_plot(moment, s) for s in range(players)], _bank(table), _tray(moment)
    if moment.narrow:  # clockwise: down the right side, and up the left
        rows, top = -(-players // 2), HEADING + TRAY_HEIGHT + 2 * PLOT_HEIGHT - 44
        width, bottom = NARROW, top + rows * (PLOT_HEIGHT + 8) + 2
        places = [(204, row) for row in range(rows)] + [(10, rows - 1 - row) for row in range(rows)]
        shapes: list[Shape] = [
            *(Group([tray], 10, HEADING, 1.5), Group([bank], 107, top - PLOT_HEIGHT - 8)),
            *(
                Group([plot], x, top + row * (PLOT_HEIGHT + 8))
                for plot, (x, row) in zip(plots, places, strict=False)
            ),
        ]
    else:
        width, bottom = WIDE, 576
        shapes = [Group([tray], 261, 340, 1.1), Group([bank], 288, 206, 1.2)]
        shapes += [Group([plot], *at, 1.2) for plot, at in zip(plots, PLACES[players], strict=True)]
    furrows = [Box(0, y, width, 12, 0, FURROW) for y in range(HEADING, bottom - 12, 28)]
    facts = f"turn {table['turn']}"
    if ruleset.options.ending == "last_standing":
        facts += " · last standing"
    told = [event["text"] for event in moment.events if event["kind"] != "roll"]
    shapes = [
        Group([Box(0, 0, width, bottom, 0, FIELD), *furrows]),
        widgets.heading(width, ruleset.title, facts, _status(table)),
        *shapes,
        widgets.news(10, bottom + 9, width - 20, told),
    ]
    return Scene(width, bottom + NEWS + 18, PAPER, f"{ruleset.title}. {_status(table)}", shapes)


def _status(table: Data) -> str:
    if table["decision"] == "over":
        return result(table).removesuffix(".")
    if table["decision"] == "choose dice":
        count = dice_to_roll(table)
        task = f"choose {count} {'die' if count == 1 else 'dice'}"
    elif table["decision"] == "crop face":
        task = f"move one {table['faces'][0]}"
    elif table["decision"] == "chance":
        task = "roll"
    else:
        task = f"give a token to {receiver(table)}"
    return f"Seat {table['turn_of']} to {task}"


def _stacks(pile: int, tokens: dict[str, int]) -> list[Shape]:
    """Each crop has its own place, so that a pile is read at a glance."""
    shapes: list[Shape] = []
    for name, count in tokens.items():
        row, column = divmod(CROP_NAMES.index(name), 3)
        stack: list[Shape] = [Box(-16, -16, 58, 33, 8)]
        stack += [disc(4 * n, 0, 14, art.TINTS[name], FAINT) for n in range(count - 1, 0, -1)]
        stack += [*art.token(name, 0, 0), text(15 + 3.5 * count, 5, count, 13, bold=True, room=12)]
        key, label = f"token {pile} {name}", f"{count} {name}"
        shapes.append(Group(stack, 22 + 58 * column, 47 + 34 * row, key=key, label=label))
    return shapes


def _plot(moment: Moment, seat: int) -> Group:
    table, own = moment.table, CROP_NAMES[seat]
    tokens, out = table["piles"][seat], own in table["out"]
    deciding = seat == table["turn_of"] and table["decision"] != "over"
    marks = widgets.seat_mark(13, 15, deciding, seat in table["winners"])
    start, name = 26 if marks else 10, widgets.seat_name(moment, seat)
    shapes: list[Shape] = [
        panel(PLOT_WIDTH, PLOT_HEIGHT, deciding, "#ddd6c3" if out else CARD),
        *marks,
        text(start, 19, name, 11.5, bold=True, room=PLOT_WIDTH - 30 - start),
        art.crop(own, PLOT_WIDTH - 16, 16, 0.95),
        *_stacks(seat, tokens),
    ]
    if not tokens:
        shapes.append(
            text(PLOT_WIDTH / 2, 66, "out" if out else "empty", 14, FAINT, anchor="middle")
        )
    return Group(shapes, key=f"pile {seat}", label=f"{name}, who farms {own}")


def _bank(table: Data) -> Group:
    shapes: list[Shape] = [
        panel(PLOT_WIDTH, PLOT_HEIGHT, fill="#f6e7c1"),
        art.barn(PLOT_WIDTH - 16, 16),
    ]
    title = text(10, 19, "The bank", 11.5, bold=True)
    return Group(
        [*shapes, title, *_stacks(BANK, table["bank"])], key=f"pile {BANK}", label="the bank"
    )


def _last_roll(events: list[Data]) -> list[Data]:
    """One turn's dice stand together in the log, and the last of them is marked."""
    rolls: list[Data] = []
    for event in reversed(events):
        if rolls and (
            event["kind"] != "roll" or event["last"] or event["seat"] != rolls[0]["seat"]
        ):
            break
        if event["kind"] == "roll":
            rolls.insert(0, event)
    return rolls[-len(CROP_NAMES) :]


def _tray(moment: Moment) -> Group:
    """The dice to choose from, or else those that were rolled."""
    table, rolls = moment.table, _last_roll(moment.events)
    dice: list[tuple[str, str, bool]] = []
    names = [name for name in CROP_NAMES[: len(table["piles"])] if name not in table["out"]]
    if table["decision"] == "choose dice" and (not rolls or dice_to_roll(table) < len(names)):
        dice = [(name, "crop", False) for name in names]
        faces = ", ".join(roll["face"] for roll in rolls if roll["face"] != "blank") or "blanks"
        caption = f"Seat {rolls[0]['seat']} rolled {faces}" if rolls else "The dice"
    elif rolls:
        waiting, caption = list(table["faces"]), f"Seat {rolls[0]['seat']} rolled"
        for roll in reversed(rolls):
            name = roll["die"] if roll["face"] == "crop" else roll["face"]
            dice.insert(0, (roll["die"], roll["face"], name in waiting))
            if name in waiting:
                waiting.remove(name)
        if table["faces"]:
            caption += " (bold: still to play)"
    else:  # a position tells only the faces that are left
        caption, own = "Still to play", CROP_NAMES[table["turn_of"]]
        dice = [(f, "crop", True) if f in CROP_NAMES else (own, f, True) for f in table["faces"]]
    shapes: list[Shape] = [panel(TRAY_WIDTH, TRAY_HEIGHT)]
    shapes.append(
        text(TRAY_WIDTH / 2, 17, caption, 11, FAINT, anchor="middle", room=TRAY_WIDTH - 12)
    )
    for place, (name, face, waits) in enumerate(dice):
        x = TRAY_WIDTH / 2 + 3 + 40 * (place - len(dice) / 2)
        shapes.append(
            Group(art.die(name, face, waits), x, 26, 1, f"die {name}", f"{name} die: {face}")
        )
    return Group(shapes, key="tray", label="the dice")


def legend(ruleset: Ruleset) -> dict[str, Group]:
    """Return each mark of the picture by its meaning."""
    dice = {
        "left": "Give a token to the next seat",
        "right": "Give a token to the seat before",
        "bank": "Give a token to the bank",
        "crop": "Move one token of this crop",
        "blank": "Nothing happens",
    }
    return {
        "A token; the number beside it counts them": Group(art.token("apple", 0, 0), scale=0.9),
        **{
            words: Group(art.die("apple", face, False), -14, -14, 0.82)
            for face, words in dice.items()
        },
        **widgets.seat_marks(),
    }


def gestures(table: Data, legal: list[int]) -> dict[int, Gesture]:
    roller, players = table["turn_of"], len(table["piles"])

    def pile(place: int) -> int:
        return BANK if place == BANK else (roller + place) % players

    def gesture(action: int) -> Gesture:
        if action >= HAND_OVER:
            return Gesture([f"token {roller} {CROP_NAMES[pile(action - HAND_OVER)]}"])
        if action >= MOVE_CROP:
            source, target = map(pile, divmod(action - MOVE_CROP, PILES))
            return Gesture([f"token {source} {table['faces'][0]}", f"pile {target}"])
        dice = [f"die {CROP_NAMES[pile(place)]}" for place in range(players) if action >> place & 1]
        return Gesture(dice if len(legal) > 1 else ["tray"], ordered=False)

    return {action: gesture(action) for action in legal}
