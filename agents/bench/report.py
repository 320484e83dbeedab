"""A benchmark's summary for people: in a terminal, as Markdown, as LaTeX, and as a figure."""

import re
from pathlib import Path

from agents.arena.reports import plots
from agents.arena.reports.tables import (
    Page,
    Table,
    alert_lines,
    caveat_lines,
    comparisons_table,
    models_in,
    usage_lines,
    with_fallbacks,
    with_span,
)
from agents.bench.suite import HELD_OUT
from tabletop.errors import printable
from tabletop.ruleset import Data
from tabletop.storage.json_files import write_json
from tabletop.system.atomic import write_atomically

MARK = "†"
BASELINE = "baseline"
TRADE = "gain_from_trade"
STALLED = 0.005
"""A track in which this share of the games was cut off gets a remark."""
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", MARK: r"\dag{}"}
_LATEX |= {"[": "{[}", "*": "{*}"} | {char: f"\\{char}" for char in "&%$#_{}"}


def heading(summary: Data) -> str:
    kind = "" if summary["standard"] else ", not the standard protocol"
    return (
        f"Huerta benchmark {summary['suite']}: {summary['games_a_track']:,} games a track{kind}. "
        "random scores 0 and heuristic_v0 100; intervals are 95%"
    )


def ranked(summary: Data) -> list[Data]:
    """Return the methods and the baselines beside them, from the best down."""
    beside = [
        each | {"name": f"{each['name']} ({BASELINE})"} for each in summary.get("baselines", [])
    ]
    return sorted(summary["methods"] + beside, key=lambda method: -method["score"])


def _name(method: Data) -> str:
    return f"{method['name']} {MARK}" if method["test_material"] else method["name"]


def _scores(method: Data) -> list[Data]:
    return [method, *method["tracks"].values()]


def tables(summary: Data) -> list[Table]:
    adjusted = _tables(summary["luck_adjusted"]) if "luck_adjusted" in summary else []
    return _tables(summary) + [t._replace(title=f"Luck-adjusted. {t.title}") for t in adjusted]


def _tables(summary: Data) -> list[Table]:
    rows = [
        [
            _name(method),
            str(len(method["runs"])),
            *(with_span(each["score"], each["score_ci"], 0) for each in _scores(method)),
            f"{method['forfeits']:,}",
        ]
        for method in ranked(summary)
    ]
    columns = ["method", "runs", "score", *summary["tracks"], "forfeits"]
    scores = Table("Scores, overall and by track", columns, rows)
    scores = with_fallbacks(scores, [models_in(*method["runs"]) for method in ranked(summary)])
    order = [method["name"] for method in ranked(summary) if method in summary["methods"]]
    neighbours = [
        pair
        for pair in summary["comparisons"]
        if order.index(pair["behind"]) == order.index(pair["ahead"]) + 1
    ]
    pairs = neighbours + [
        pair | {"ahead": pair["method"], "behind": f"{pair['baseline']} ({BASELINE})"}
        for pair in summary.get("baseline_comparisons", [])
    ]
    own = [method for method in ranked(summary) if method in summary["methods"]] or ranked(summary)
    found = [_held_out(summary), scores, comparisons_table(pairs, 1), _gaps(own), *_members(own)]
    return [table for table in found if table.rows and table.columns[1:]]


def _gaps(methods: list[Data]) -> Table:
    tracks = [name for name, track in methods[0]["tracks"].items() if "gap" in track]
    title = "The gap: the score on seen, less that on each other track"
    columns = ["method", *tracks]
    rows = [[_name(m), *(_figure(m["tracks"][name], "gap", 0) for name in tracks)] for m in methods]
    if TRADE in methods[0]:
        title += ". The gain from trade: the win rate on seen, less that when barred from trading"
        columns.append("gain from trade")
        for row, method in zip(rows, methods, strict=True):
            row.append(_figure(method, TRADE, 3))
    return Table(title, columns, rows)


def _held_out(summary: Data) -> Table:
    """Rank the methods among the opponents that no training may meet."""
    methods = ranked(summary) if HELD_OUT in summary["tracks"] else []
    tracks = [(_name(method), method["tracks"][HELD_OUT]) for method in methods]
    rows = [
        [name, _figure(track, "score", 0), f"{track['raw']:.3f}"]
        for name, track in sorted(tracks, key=lambda pair: -pair[1]["score"])
    ]
    return Table("Among the held-out opponents", ["method", "score", "win rate"], rows)


def _members(methods: list[Data]) -> list[Table]:
    found = []
    for name, track in methods[0]["tracks"].items():
        by_method = [method["tracks"][name].get("members", {}) for method in methods]
        rows = [
            [member, *(_figure(each.get(member), "raw", 3) for each in by_method)]
            for member in track.get("members", {})
        ]
        title = f"In {name}: the win rate, or a team's reward, at the tables that had each member"
        found.append(Table(title, ["member", *map(_name, methods)], rows))
    return found


def _figure(entry: Data | None, key: str, digits: int) -> str:
    return with_span(entry[key], entry[f"{key}_ci"], digits) if entry else "-"


def remarks(summary: Data) -> list[str]:
    methods, lines = ranked(summary), []
    for method in methods:
        if met := method["test_material"]:
            lines.append(
                f"{MARK} {method['name']} has met held-out opponents or cards: {', '.join(met)}."
            )
    if unknown := [method["name"] for method in methods if method["test_material"] is None]:
        lines.append(f"Huerta cannot tell what these were trained on: {', '.join(unknown)}.")
    for method in summary["methods"] or methods:
        for name, track in method["tracks"].items():
            if (share := track.get("cut_off", 0)) >= STALLED:
                lines.append(
                    f"{share:.0%} of {method['name']}'s games in {name} stalled to the turn limit."
                )
    lines += caveat_lines(summary)
    if not summary["anchors_apart"]:
        lines.append("These games are too few to tell the anchors apart, so the scores are rough.")
    return lines + [line for m in methods for run in m["runs"] for line in usage_lines(run)]


def page(summary: Data) -> Page:
    failures = {
        f"{run['bot']} forfeited {run['forfeits']:,} games, which count as lost. The first:": text
        for method in summary["methods"]
        for run in method["runs"]
        if (text := run["first_traceback"])
    }
    facts = f"Huerta {summary['huerta']}, seed {summary['seed']}"
    lines = remarks(summary)
    if games := summary["games"]:
        reused = summary["timing"]["games_reused"]
        lines.append(f"{reused:,} of the {games:,} games were reused from an earlier run.")
    return Page(heading(summary), facts, tables(summary), lines, failures, alert_lines(summary))


def _tex(text: str) -> str:
    return re.sub("|".join(map(re.escape, _LATEX)), lambda found: _LATEX[found[0]], printable(text))


def latex(summary: Data) -> str:
    """Return a table that needs no package. Each interval's ends stand beside its score."""

    def cell(entry: Data, key: str = "score", digits: int = 1) -> str:
        value, low, high = (f"{x:z.{digits}f}" for x in (entry[key], *entry[f"{key}_ci"]))
        return f"${value}_{{{low}}}^{{{high}}}$"

    columns = ["Method", "Runs", "Score", *(name.capitalize() for name in summary["tracks"])]
    rows = [
        [_tex(_name(method)), str(len(method["runs"])), *map(cell, _scores(method))]
        for method in ranked(summary)
    ]
    if all(TRADE in method for method in ranked(summary)):
        columns.append("Gain from trade")
        for row, method in zip(rows, ranked(summary), strict=True):
            row.append(cell(method, TRADE, 3))
    notes = [f"{heading(summary)}.", *alert_lines(summary), *remarks(summary)]
    notes += [
        f"{m['name']} forfeited {m['forfeits']:,} games." for m in ranked(summary) if m["forfeits"]
    ]
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_tex(' '.join(notes))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(columns) - 1)}}}",
        r"\hline",
        " & ".join(columns) + r" \\ \hline",
        *(" & ".join(row) + r" \\[2pt]" for row in rows),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    if adjusted := summary.get("luck_adjusted"):
        title = {"suite": f"{summary['suite']}, luck-adjusted", "luck_adjusted": None}
        lines += ["", latex(summary | adjusted | title).rstrip()]
    return "\n".join(lines) + "\n"


def plot(summary: Data) -> bytes:
    """Return one panel for the score and one for each track, as a PNG."""
    methods, titles = ranked(summary), ["score", *summary["tracks"]]
    scores = [[(each["score"], each["score_ci"]) for each in _scores(m)] for m in methods]
    panels = {title: [row[number] for row in scores] for number, title in enumerate(titles)}
    return plots.intervals(heading(summary), [*map(_name, methods)], panels, line=100)


def write(folder: Path, summary: Data) -> None:
    write_atomically(folder / "summary.md", page(summary).markdown())
    write_atomically(folder / "table.tex", latex(summary))
    write_atomically(folder / "scores.png", plot(summary))
    write_json(folder / "summary.json", summary)
