"""Say where the bots of an arena, or the seats of a record, give away their chances."""

from collections.abc import Sequence
from pathlib import Path

from agents import arena
from agents.arena import analysing
from agents.arena.reports import bargaining, plots
from agents.arena.reports.tables import Table, behaviour_table, with_span
from huerta.commands.flags import Parser
from tabletop.errors import InputError, printable
from tabletop.ruleset import Data
from tabletop.system.atomic import write_atomically


def command(arguments: Sequence[str], name: str) -> Data | None:
    parser = Parser(name, description=__doc__)
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a record or an arena's folder; with --offers, also a benchmark's",
    )
    parser.add_argument("--game", help="analyse this one game of an arena, as a record")
    parser.add_argument(
        "--games",
        help=f"how many of an arena's games to judge [{analysing.GAMES}; with --offers, all]",
    )
    parser.add_argument("--worst", help=f"how many moves to list for each bot [{analysing.WORST}]")
    parser.add_argument(
        "--out", help="a PNG for the plot [beside the record, if it is new, or the offers]"
    )
    parser.add_argument(
        "--offers",
        metavar="CSV",
        help="write every offer to this file, and report who gained from trade",
    )
    parser.add_json_flag()
    flags = parser.parse_flags(arguments)
    path = Path(flags["file"]).expanduser()
    if flags["game"] is not None and not path.is_dir():
        raise InputError("--game N goes with an arena's folder")
    if flags["offers"] is not None:
        return _bargaining(path, flags)
    one_game = flags["game"] is not None or not path.is_dir()
    if flags["games" if one_game else "out"] is not None:
        raise InputError("--games goes with a whole arena, and --out with one game")
    out = _plot_file(path, flags) if one_game else None
    source = path if flags["game"] is None else arena.record(path, flags["game"])
    sizes = {key: flags[key] for key in ("games", "worst") if flags[key] is not None}
    result = arena.analyse(source, **sizes)
    if out is not None:
        write_atomically(out, plots.timeline(result))
        result["plot"] = str(out)
    if flags["json"]:
        return result
    _show(result)
    return None


def _bargaining(path: Path, flags: Data) -> Data | None:
    if flags["worst"] is not None:
        raise InputError("--worst does not go with --offers")
    table = _new_file(flags["offers"], "--offers", ".csv")
    plot = _new_file(flags["out"] or table.with_suffix(".png"), "--out", ".png")
    source = path if flags["game"] is None else arena.record(path, flags["game"])
    report = arena.bargaining(source, flags["games"])
    write_atomically(table, bargaining.spreadsheet(report["offers"]))
    write_atomically(plot, bargaining.figure(report))
    if flags["json"]:
        return report | {"offers": str(table), "plot": str(plot)}
    bargaining.page(report).show()
    print(printable(f"Wrote {table} and {plot}"))
    return None


def _new_file(name: str | Path, flag: str, suffix: str) -> Path:
    out = Path(name).expanduser()
    if out.suffix.lower() != suffix or out.exists() or not out.parent.is_dir():
        raise InputError(f"{flag} must be a new {suffix} file in a folder that exists, not {out}")
    return out


def _plot_file(path: Path, flags: Data) -> Path | None:
    """No file is ever replaced."""
    if flags["out"] is None:
        out = (
            path.with_suffix(".png")
            if flags["game"] is None
            else path / f"game-{flags['game']}.png"
        )
        return None if out.exists() else out
    return _new_file(flags["out"], "--out", ".png")


def _cell(entry: Data) -> str:
    loss, interval = entry["loss"], entry["loss_ci"]
    return with_span(loss, interval, 4) if interval else f"{loss:.4f}"


def _show(result: Data) -> None:
    bots = result["bots"]
    print(f"{result['version']}: {result['games']:,} games, {result['forfeited']:,} forfeited.")
    for seat, name in enumerate(result.get("players", [])):
        print(printable(f"Seat {seat} is {name}."))
    if result["exact"]:
        print("The solver judges, exactly.")
    else:
        print(f"The judge is {result['judge']}, so each figure is an estimate.", end=" ")
        print("Its own errors give every bot some loss.")
    rows = [[kind, *(_cell(bot["by_kind"][kind]) for bot in bots)] for kind in bots[0]["by_kind"]]
    rows += [["in all", *map(_cell, bots)], ["largest", *(b["largest_loss"] or "-" for b in bots)]]
    title = f"The {result['unit']} given away a game"
    Table(title, ["decision", *(bot["name"] for bot in bots)], rows).show()
    worst = [
        [
            bot["name"],
            f"move {move['move']}" + ("" if move["game"] is None else f" of game {move['game']}"),
            *(move["played"], move["better"], f"{move['loss']:.3f}"),
        ]
        for bot in bots
        for move in bot["worst_moves"]
    ]
    if worst:
        Table(
            "Worst moves; --json has their positions",
            ["", "where", "played", "better", "loss"],
            worst,
        ).show()
    behaviour_table({bot["name"]: bot["behaviour"] for bot in bots}).show()
    if "plot" in result:
        print("", printable(f"Wrote {result['plot']}"), sep="\n")
