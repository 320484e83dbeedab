"""Write a trained agent as a file that sb3-contrib's stock MaskablePPO loads, or as ONNX."""

from collections.abc import Sequence
from pathlib import Path

from agents.loading.names import is_weights, weights_path
from agents.settings import Settings
from huerta.commands.flags import Parser, settings_from
from tabletop.errors import InputError, printable
from train.ppo_setup.starting import is_shipped, starting_file


def command(arguments: Sequence[str], name: str) -> None:
    parser = Parser(name, description=__doc__)
    about = "a run folder, a weights file, or ppo for the shipped agent"
    parser.add_argument("run", metavar="RUN", help=about)
    parser.add_argument(
        "--out",
        help="the file to make: a name that ends in .onnx, or else a zip [model.zip in RUN]",
    )
    parser.add_argument("--env", help="the game of the shipped agent")
    about = "mode=coop picks the shipped agent of co-op"
    parser.add_argument("--option", action="append", metavar="KEY=VALUE", help=about)
    flags = parser.parse_flags(arguments)
    run = Path(flags["run"]).expanduser()
    if is_shipped(flags["run"]) and (flags["env"] or not is_weights(flags["run"])):
        weights = starting_file(flags["run"], settings_from(flags, Settings).ruleset())
        folder = Path()
    elif flags["env"] or flags["option"]:
        raise InputError("--env and --option choose a shipped agent; a run knows its own game")
    else:
        weights, folder = weights_path(str(run)), run if run.is_dir() else run.parent
    out = Path(flags["out"] or folder / "model.zip").expanduser()
    if out.exists():
        raise InputError(f"{out} exists already; choose another --out")

    from train.runs import export  # torch takes seconds to import

    write = export.to_onnx if out.suffix.lower() == ".onnx" else export.to_stock
    write(weights, out)
    print(printable(f"Wrote {out}"))
