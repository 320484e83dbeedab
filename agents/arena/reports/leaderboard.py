"""An arena's summary for people: in a terminal, as Markdown, and as a plot."""

from pathlib import Path

from agents.arena.reports import plots
from agents.arena.reports.tables import (
    Page,
    Table,
    alert_lines,
    caveat_lines,
    comparisons_table,
    span,
    usage_lines,
    with_fallbacks,
    with_span,
    worth,
)
from agents.arena.statistics.intervals import FEW_SEEDS
from agents.registry import entry_for
from tabletop.ruleset import Data
from tabletop.storage.json_files import write_json
from tabletop.system.atomic import write_atomically

AMONG = "Cross-play: the win rate of the row's bot among copies of the column's"
WITH = "Cross-play: the mean reward of the row's bot with the column's as its partners"


def heading(summary: Data) -> str:
    options = summary["options"]
    return (
        f"{summary['version']}, {options['num_players']} players: {summary['games']:,} games "
        f"({summary['seeds']:,} seeds, {summary['seatings']:,} seatings), with 95% intervals"
    )


def _is_team(summary: Data) -> bool:
    return "fair_share" not in summary


def tables(summary: Data) -> list[Table]:
    plain = _method_tables(summary) + _bot_tables(summary)
    if payoffs := summary.get("payoffs"):
        plain.append(_mixtures(payoffs))
    if own := summary.get("statistic"):
        rows = [[bot, with_span(x["mean"], x["mean_ci"])] for bot, x in own["bots"].items()]
        plain.append(Table("Your statistic, for each seat and game", ["bot", own["name"]], rows))
    if "luck_adjusted" not in summary:
        return plain
    adjusted = summary | summary["luck_adjusted"]
    again = _method_tables(adjusted) + _bot_tables(adjusted)[:2]
    return plain + [table._replace(title=f"Luck-adjusted. {table.title}") for table in again]


def _mixtures(payoffs: Data) -> Table:
    kinds = {"equilibrium": payoffs["equilibrium"], "alpha-rank": payoffs["alpha_rank"]}
    found = {name: each for name, each in kinds.items() if each}
    rows = [
        [bot, *(_figure(each[bot], "share", 2) for each in found.values())]
        for bot in payoffs["equilibrium"]
    ]
    title = "Each bot's share of a mixture, and its range over resampled deals"
    return Table(title, ["bot", *found], rows)


def _method_tables(summary: Data) -> list[Table]:
    if "methods" not in summary:
        return []
    key, digits = ("mean_reward", 3) if _is_team(summary) else ("rating", 0)
    rows = [[m["name"], str(len(m["bots"])), _figure(m, key, digits)] for m in summary["methods"]]
    table = Table("Methods, across their runs", ["method", "runs", key.replace("_", " ")], rows)
    pairs = summary["method_comparisons"]
    return [table, comparisons_table(pairs, digits)] if pairs else [table]


def _bot_tables(summary: Data) -> list[Table]:
    if _is_team(summary):
        return [_leaderboard(summary), _matrix(summary, WITH, "cross_play", "mean_reward")]
    title = "Head to head: the row's share of the wins that went to either bot"
    seats = [
        [
            str(seat["seat"]),
            with_span(seat["win_rate"], seat["win_rate_ci"]),
            f"{seat['edge']:+.3f}",
        ]
        for seat in summary["seats"]
    ]
    matrix = (
        (AMONG, "cross_play", "win_rate")
        if "cross_play" in summary
        else (title, "head_to_head", "share")
    )
    return [
        _leaderboard(summary),
        _matrix(summary, *matrix),
        Table("Seats", ["seat", "win rate", "edge"], seats),
    ]


def _leaderboard(summary: Data) -> Table:
    team = _is_team(summary)
    figures = {"mean_reward": 3, "loss_rate": 3} if team else {"rating": 0, "win_rate": 3}
    rows = [
        [
            entry["bot"],
            *(_figure(entry, key, digits) for key, digits in figures.items()),
            str(summary["forfeits"][entry["bot"]]["games"]),
            _duration(summary["timing"]["seconds_per_move"][entry["bot"]]),
        ]
        for entry in summary["leaderboard"]
    ]
    columns = ["bot", *(key.replace("_", " ") for key in figures), "forfeits", "time per move"]
    models, bots = summary.get("language_models", {}), [row[0] for row in rows]
    usage = [[models[bot]] if bot in models else [] for bot in bots]
    return with_fallbacks(Table("Leaderboard", columns, rows), usage)


def _matrix(summary: Data, title: str, key: str, figure: str) -> Table:
    names = [entry["bot"] for entry in summary["leaderboard"]]

    def cell(entry: Data | None) -> str:
        return _figure(entry, figure) if entry else "-"

    return Table(
        title, ["", *names], [[a, *(cell(summary[key][a].get(b)) for b in names)] for a in names]
    )


def _figure(entry: Data, key: str, digits: int = 3) -> str:
    """Others' forfeits may have left no game for a figure to rest on."""
    known = entry.get("games", True) or key == "rating"
    return with_span(entry[key], entry[f"{key}_ci"], digits) if known else "-"


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1e6:.2f} us"


def remarks(summary: Data) -> list[str]:
    digits = 3 if _is_team(summary) else 0
    cut_off, lines = summary["truncated"] > summary["games"] / 2, []
    for pair in (
        [] if "settled" in summary else summary.get("luck_adjusted", summary)["comparisons"]
    ):
        if not pair["told_apart"]:
            gap, games = span(pair["gap_ci"], digits), pair["games_to_settle"]
            lines.append(
                f"{pair['ahead']} and {pair['behind']} cannot be told apart: the gap is {gap}."
            )
            if games and not cut_off:
                lines[-1] += f" If there is one, about {games:,} games in all would settle it."
    if "settled" in summary:
        lines += _verdict(summary["settled"])
    elif summary["comparisons"] and not lines:
        lines.append("Every two bots can be told apart.")
    if adjusted := summary.get("luck_adjusted"):
        times = worth(adjusted["games_worth"])
        lines.append(f"One luck-adjusted game is worth {times} plain ones ({adjusted['values']}).")
    if payoffs := summary.get("payoffs"):
        lines.append(f"The best bot gains {payoffs['exploitability']:.4f} over the equilibrium.")
        if payoffs["alpha_rank"] is None:
            lines.append("Alpha-rank needs the extra openspiel.")
    if cut_off:
        lines.append("Most games were cut off before anybody won. Raise the option max_turns.")
    if summary["seeds"] < FEW_SEEDS:
        lines.append(f"With only {summary['seeds']} seeds, the intervals are rough.")
    lines += caveat_lines(summary) + usage_lines(summary)
    reused = summary["timing"].get("games_reused", 0)
    lines.append(f"{reused:,} of the {summary['games']:,} games were reused from an earlier run.")
    rules = entry_for(summary["game"]).game.ruleset_type
    nobody = "Losses" if _is_team(summary) else rules.no_winner
    counts = {nobody: "no_winner", "shared wins": "shared_wins", "truncated": "truncated"}
    counts["forfeited"] = "forfeited"
    return [*lines, "; ".join(f"{name}: {summary[key]:,}" for name, key in counts.items()) + "."]


def _verdict(test: Data) -> list[str]:
    first, second = test["bots"]
    words = {
        "better": f"Settled: {test['better']} is better.",
        "within margin": f"Settled: the gap is within {test['margin']:g}.",
        "open": "Not settled: the games ran out. Raise --games.",
    }
    gap = with_span(test["gap"], test["gap_ci"], 4)
    return [
        words[test["verdict"]],
        f"{first} less {second} is {gap}. That interval holds whenever the arena stops, and errs "
        f"at most {test['error_rate']:.0%} of the time; the tables' intervals assume fixed games.",
    ]


def page(summary: Data) -> Page:
    facts = {key: value for key, value in summary["options"].items() if key != "components"}
    facts |= {key: summary[key] for key in ("components_hash", "seed", "huerta")}
    failures = {
        f"{name} forfeited {each['games']:,} games, first game {each['first_game']}:": text
        for name, each in summary["forfeits"].items()
        if (text := each["first_traceback"])
    }
    line = ", ".join(f"{key}={value}" for key, value in facts.items())
    return Page(
        heading(summary), line, tables(summary), remarks(summary), failures, alert_lines(summary)
    )


def write(folder: Path, summary: Data) -> None:
    write_atomically(folder / "summary.md", page(summary).markdown())
    write_atomically(folder / "leaderboard.png", plot(summary))
    if "cross_play" in summary:
        write_atomically(folder / "cross_play.png", heat_map(summary))
    write_json(folder / "summary.json", summary)


def plot(summary: Data) -> bytes:
    key, board = "mean_reward" if _is_team(summary) else "rating", summary["leaderboard"]
    panel = [(entry[key], entry[f"{key}_ci"]) for entry in board]
    names = [entry["bot"] for entry in board]
    return plots.intervals(heading(summary), names, {key.replace("_", " "): panel})


def heat_map(summary: Data) -> bytes:
    names, matrix = [entry["bot"] for entry in summary["leaderboard"]], summary["cross_play"]
    title, key = (WITH, "mean_reward") if _is_team(summary) else (AMONG, "win_rate")
    cells = [
        [(each[key], each[f"{key}_ci"]) if (each := matrix[a].get(b)) else None for b in names]
        for a in names
    ]
    return plots.heat_map(title, names, cells, summary.get("fair_share"))
