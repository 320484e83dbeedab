"""Results as tables, for a terminal or a Markdown file. Users' text stays text in both."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import rich.console
import rich.table
from rich.text import Text

from tabletop.errors import printable
from tabletop.ruleset import Data


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]

    def show(self) -> None:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False)
        for column in self.columns:
            table.add_column(Text(printable(column)), overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        print(f"\n{printable(self.title)}\n")
        console = rich.console.Console()
        if not console.is_terminal:
            console.width = 200
        console.print(table)

    def markdown(self) -> str:
        rows = [self.columns, *self.rows]
        lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in rows]
        return "\n".join([lines[0], "|" + "---|" * len(self.columns), *lines[1:]])


class Page(NamedTuple):
    """A page is a whole result, for a terminal or a Markdown file."""

    heading: str
    facts: str
    """Only the file has this line."""
    tables: list[Table]
    remarks: Sequence[str] = ()
    failures: Mapping[str, str] = {}
    """Each sentence about a bot's forfeits has its traceback."""
    alerts: Sequence[str] = ()
    """Shown first, and in bold."""
    pictures: Mapping[str, str] = {}
    """Captions by file name, for the Markdown file alone."""

    def show(self) -> None:
        print(self.heading, *map(printable, self.alerts), sep="\n")
        for table in self.tables:
            table.show()
        print("", *map(printable, self.remarks), sep="\n")
        for words, traceback in self.failures.items():
            print("", printable(words), *map(printable, traceback.splitlines()), sep="\n")

    def markdown(self) -> str:
        parts = [
            f"# {escaped(self.heading)}",
            *(f"**{escaped(line)}**" for line in self.alerts),
            escaped(self.facts),
        ]
        for table in self.tables:
            parts += [f"## {escaped(table.title)}", table.markdown()]
        for file, caption in self.pictures.items():
            parts += [f"![{caption}]({file})", caption]
        if self.remarks:
            parts += ["## Remarks", "\n".join(f"- {escaped(line)}" for line in self.remarks)]
        for words, traceback in self.failures.items():
            lines = (f"    {printable(line)}" for line in traceback.splitlines())
            parts += [f"Bot {escaped(words)}", "\n".join(lines)]
        return "\n\n".join(filter(None, parts)) + "\n"


def escaped(text: str) -> str:
    """Escape text for Markdown."""
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def span(interval: list[float], digits: int = 3) -> str:
    return f"{interval[0]:z.{digits}f} to {interval[1]:z.{digits}f}"


def with_span(value: float, interval: list[float] | None, digits: int = 3) -> str:
    return f"{value:z.{digits}f}" + (f" ({span(interval, digits)})" if interval else "")


def caveat_lines(result: Data) -> list[str]:
    return [f"Note that {caveat}." for caveat in result.get("caveats", [])]


def alert_lines(result: Data) -> list[str]:
    return [f"WARNING: {alert}." for alert in result.get("alerts", [])]


def usage_lines(result: Data) -> list[str]:
    """Say what each language model of a result did."""
    return [
        f"{name} made {usage['moves']:,} moves. It was asked again for {usage['retries']:,}, and "
        f"{usage['fallbacks']:,} of those fell back on a random choice. "
        f"{usage.get('cut_off', 0):,} of its replies were cut off. It read "
        f"{usage['prompt_tokens']:,} tokens and wrote {usage['completion_tokens']:,}."
        for name, usage in result.get("language_models", {}).items()
    ]


def with_fallbacks(table: Table, models: list[list[Data]]) -> Table:
    """Add each row's share of random fallbacks, if any row has the counts of language models."""
    if not any(models):
        return table
    rows = [[*row, fallback_share(each)] for row, each in zip(table.rows, models, strict=True)]
    return Table(table.title, [*table.columns, "random fallbacks"], rows)


def fallback_share(models: list[Data]) -> str:
    moves, fallbacks = (sum(usage[key] for usage in models) for key in ("moves", "fallbacks"))
    return f"{fallbacks / moves:.1%}" if moves else "-"


def models_in(*results: Data) -> list[Data]:
    return [usage for each in results for usage in each.get("language_models", {}).values()]


def comparisons_table(pairs: list[Data], digits: int) -> Table:
    key = "probability_of_improvement"
    rows = [
        [
            *(pair["ahead"], pair["behind"], with_span(pair["gap"], pair["gap_ci"], digits)),
            with_span(pair[key], pair[f"{key}_ci"], 2),
        ]
        for pair in pairs
    ]
    return Table("Comparisons", ["method", "over", "gap", key.replace("_", " ")], rows)


def evaluation_table(results: list[Data]) -> Table:
    """Return one row for each evaluation of the same bot."""
    first = results[0]
    title = (
        f"{first['bot']} at {first['version']}, {first['options']['num_players']} players, "
        f"{first['games']:,} games a row, with 95% intervals"
    )
    if "medals" in first:
        columns = ["partners", "mean reward", "loss rate", *first["medals"], "truncated"]
        rows = [_team_row(result, first) for result in results]
        return _with_extras(Table(title, columns, rows), results, "mean_reward")
    columns = ["against", "win rate", "95% interval", "fair share", "mean reward"]
    columns += ["no winner", "truncated"]
    rows = [_rivals_row(result, first) for result in results]
    return _with_extras(Table(title, columns, rows), results, "win_rate")


def _with_extras(table: Table, results: list[Data], key: str) -> Table:
    table = with_fallbacks(table, [*map(models_in, results)])
    if "gain_from_trade" in results[0]:
        for row, result in zip(table.rows, results, strict=True):
            row.append(with_span(result["gain_from_trade"], result["gain_from_trade_ci"]))
        table = table._replace(columns=[*table.columns, "gain from trade"])
    if "luck_adjusted" not in results[0]:
        return table
    for row, result in zip(table.rows, results, strict=True):
        adjusted = result["luck_adjusted"]
        row += [with_span(adjusted[key], adjusted[f"{key}_ci"]), worth(adjusted["games_worth"])]
    return table._replace(columns=[*table.columns, "luck-adjusted", "a game is worth"])


def worth(games: float | None) -> str:
    return "-" if games is None else f"{games:.1f}"


def _opponents(result: Data, first: Data) -> str:
    """A row that was played under other options than the title's says which."""
    other = [key for key, value in result["options"].items() if value != first["options"].get(key)]
    changes = [key if key == "components" else f"{key}={result['options'][key]}" for key in other]
    return f"{result['against']} ({', '.join(changes)})" if changes else result["against"]


def _rivals_row(result: Data, first: Data) -> list[str]:
    return [
        _opponents(result, first),
        f"{result['win_rate']:.3f}",
        span(result["win_rate_ci"]),
        f"{result['fair_share']:.3f}",
        f"{result['mean_reward']:+.3f}",
        str(result["no_winner"]),
        str(result["truncated"]),
    ]


def _team_row(result: Data, first: Data) -> list[str]:
    return [
        _opponents(result, first),
        with_span(result["mean_reward"], result["mean_reward_ci"]),
        with_span(result["loss_rate"], result["loss_rate_ci"]),
        *(with_span(rate, result["medals_ci"][name]) for name, rate in result["medals"].items()),
        str(result["truncated"]),
    ]


def behaviour_table(by_bot: dict[str, dict[str, float]]) -> Table:
    rows = [
        [name, *(f"{each[name]:.2f}" if name in each else "-" for each in by_bot.values())]
        for name in sorted(set().union(*by_bot.values()))
    ]
    return Table("How they play", ["", *by_bot], rows)
