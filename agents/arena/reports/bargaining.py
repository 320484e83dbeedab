"""The bargaining report as tables and a figure, and its offers as a spreadsheet."""

import csv
import io
from math import nan

from agents.arena.reports import plots
from agents.arena.reports.games_csv import as_cell
from agents.arena.reports.tables import Page, Table, with_span
from tabletop.ruleset import Data
from tabletop.storage.formats import VERSIONS

OFFERS = {"offers": "offers a game", "accepted": "accepted", "accepts": "it accepts"}
MISSED = {
    "missed_trades": "good trades missed a game",
    "share_of_best": "share of the best surplus",
}
GAINS = {
    "gain_as_maker": "as maker",
    "gain_as_partner": "as partner",
    "gain_as_bystander": "as bystander",
    "share_of_surplus": "its share of the surplus",
}
PAIRS = {
    "accepted": "accepted",
    "maker_gain": "maker gains",
    "partner_gain": "partner gains",
    "bystander_gain": "bystanders gain",
    "makers_share": "maker's share",
    "share_of_best": "share of the best",
}


def page(report: Data) -> Page:
    bots, pairs = report["bots"], report["pairs"]
    tables = [
        _table("Offers", ["name"], OFFERS | MISSED, bots),
        _table("The chance of a win gained a game", ["name"], GAINS, bots),
        _table("Each pair, for one trade", ["maker", "partner", "offers"], PAIRS, pairs),
    ]
    counts = f"{len(report['offers']):,} offers in {report['deals']:,} distinct deals"
    return Page(f"{report['version']}: {counts}.", "", tables, [_caveat(report)], {})


def _caveat(report: Data) -> str:
    estimate = f"The gains are the estimate of one network, {report['judge']}"
    return f"{estimate}, and the 95% intervals leave out its errors."


def _table(title: str, keys: list[str], figures: dict[str, str], entries: list[Data]) -> Table:
    rows = [
        [*(str(each[key]) for key in keys), *(_cell(each, key) for key in figures)]
        for each in entries
    ]
    return Table(title, [*keys, *figures.values()], rows)


def _cell(entry: Data, key: str) -> str:
    value, interval, digits = entry[key], entry[f"{key}_ci"], 3 if "gain" in key else 2
    if value is None:
        return "-"
    return with_span(value, interval, digits) if interval else f"{value:z.{digits}f}"


def figure(report: Data) -> bytes:
    """Return a PNG of what each bot gains."""
    bots = report["bots"]
    panels = {
        label: [
            (nan if bot[key] is None else bot[key], bot[f"{key}_ci"] or [nan] * 2) for bot in bots
        ]
        for key, label in GAINS.items()
    }
    title = f"The chance of a win gained a game by trade. {_caveat(report)}"
    return plots.intervals(title, [bot["name"] for bot in bots], panels, 0)


def spreadsheet(rows: list[Data]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["format_version", *(rows[0] if rows else ["arena", "game"])])
    for row in rows:
        cells = (as_cell(each) if isinstance(each, str) else each for each in row.values())
        writer.writerow([VERSIONS["offers"], *cells])
    return text.getvalue().encode()
