"""Check a components file of Compostate Bien, sum it up, and report its balance in bot games."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from agents.arena.reports.tables import Table, evaluation_table, span, with_span
from agents.compost.balance import report
from agents.settings import Settings
from compost_env.cards.components import load_components
from compost_env.ruleset import Compost
from huerta.commands.flags import Parser, settings_from
from tabletop.errors import InputError, printable
from tabletop.ruleset import Data
from tabletop.schema import whole


class CheckSettings(Settings):
    games: Annotated[int, whole(1, 10**7)] = Field(3000, description="games for each figure")


def command(arguments: Sequence[str], name: str) -> Data | None:
    parser = Parser(name, description=__doc__)
    parser.add_argument("file", metavar="FILE", help="the components, in YAML or JSON")
    parser.add_settings(CheckSettings)
    parser.add_json_flag()
    parser.set_defaults(env=Compost.name)
    flags = parser.parse_flags(arguments)
    settings = settings_from(flags, CheckSettings, components=load_components(flags["file"]))
    ruleset = settings.ruleset()
    assert isinstance(ruleset, Compost), "no other game takes components"
    if ruleset.cooperative:
        raise InputError("--option mode: leave it out; the report covers co-op already")
    result = report(ruleset, settings.games, settings.seed)
    if flags["json"]:
        return result
    _show(flags["file"], result)
    return None


def _show(file: str, result: Data) -> None:
    summary, turns, deck = result["summary"], result["turns"], result["deck_runs_out"]
    counts = ", ".join(f"{count} {section}" for section, count in summary["counts"].items())
    cost = ", ".join(f"{amount:.1f} {name}" for name, amount in summary["mean_cost"].items())
    players = result["options"]["num_players"]
    for line in (
        f"{file} is valid (hash {result['components_hash']}).",
        f"{counts}; cap {summary['cap']}, supply {summary['supply']}.",
        f"The mean organic gives {summary['mean_points']:.1f} points for {cost}.",
        *(f"Warning: {warning}." for warning in result["warnings"]),
        "",
        f"{result['games']:,} games of {players} {result['bot']}, with 95% intervals:",
        f"Length: {turns['mean']:.1f} turns; nine in ten take {span(turns['central_90'], 0)}.",
        f"The deck runs out in {with_span(deck['rate'], deck['ci'])} of games.",
        f"{result['shared_wins']} shared wins, {result['truncated']} games truncated.",
    ):
        print(printable(line))
    seats = {f"seat {seat}": rate for seat, rate in enumerate(result["seats"])}
    _rates_table(f"Seat edge (the fair share is {1 / players:.3f})", "seat", seats).show()
    if result["bugs"]:
        _rates_table("With bug powers", "bug", result["bugs"]).show()
    else:
        print(f"\nThere are too few bugs for bug powers with {players} players.")
    if result["coop"]:
        evaluation_table([result["coop"]])._replace(title="In co-op").show()
    else:
        print(f"\nCo-op cannot be played by {players} bugs with these menus.")


def _rates_table(title: str, what: str, rates: dict[str, Data]) -> Table:
    rows = [
        [name, f"{r['rate']:.3f}", span(r["ci"]), f"{r['games']:,}"] for name, r in rates.items()
    ]
    return Table(title, [what, "win rate", "95% interval", "games"], rows)
