"""Write a trained agent as a file that sb3-contrib's stock MaskablePPO loads, or as ONNX."""

from collections.abc import Sequence
from pathlib import Path

from agents.loading.names import weights_path
from huerta.commands.flags import Parser
from tabletop.errors import InputError, printable


def command(arguments: Sequence[str], name: str) -> None:
    parser = Parser(name, description=__doc__)
    parser.add_argument("run", metavar="RUN", help="a run folder, or a weights file")
    parser.add_argument(
        "--out",
        help="the file to make: a name that ends in .onnx, or else a zip [model.zip in RUN]",
    )
    flags = parser.parse_flags(arguments)
    run = Path(flags["run"]).expanduser()
    out = Path(flags["out"] or (run if run.is_dir() else run.parent) / "model.zip").expanduser()
    if out.exists():
        raise InputError(f"{out} exists already; choose another --out")

    from train.runs import export  # torch takes seconds to import

    write = export.to_onnx if out.suffix.lower() == ".onnx" else export.to_stock
    write(weights_path(str(run)), out)
    print(printable(f"Wrote {out}"))
