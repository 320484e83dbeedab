"""The same run on several seeds, with the mean and its interval across runs."""

import numpy as np
from scipy.special import stdtrit

from agents.arena.tables import Table, span
from tabletop.files import write_atomically
from tabletop.rng import MAX_SEED
from tabletop.ruleset import Data
from train.config import TrainConfig
from train.report import headline
from train.run import build, train
from train.run_folder import RunFolder
from train.validation import company


def train_seeds(config: TrainConfig, resume: bool) -> Data | None:
    """Each run has a folder inside the main one. Return None if one was stopped."""
    build(config)
    with RunFolder.open(config, resume) as folder:
        runs = []
        for number in range(config.seeds):
            seed = (config.seed + number) % (MAX_SEED + 1)
            inner = RunFolder(folder.path / f"seed-{seed}")
            own = config.model_copy(update={"seed": seed, "seeds": 1, "out": str(inner.path)})
            results = train(own, resume=inner.config.exists())
            if results is None:
                print(f"For all the seeds, add instead: --out {folder.path} --resume")
                return None
            runs.append(results["evaluations"])
        figure = headline(runs[0][0])
        across = {
            name: _across([evaluation[figure] for evaluation in evaluations])
            for name, *evaluations in zip(company(config.ruleset()), *runs, strict=True)
        }
        table = Table(
            f"The {figure.replace('_', ' ')} across {config.seeds} runs",
            ["among", "mean", "95% interval", "runs"],
            [
                [name, f"{a['mean']:.3f}", span(a["ci"]), ", ".join(f"{x:.3f}" for x in a["runs"])]
                for name, a in across.items()
            ],
        )
        write_atomically(folder.report, f"# {table.title}\n\n{table.markdown()}\n")
        summary = {"figure": figure, "across_runs": across}
        folder.write_results(summary)
    table.show()
    return summary


def _across(values: list[float]) -> Data:
    """Student's interval: it takes in the luck of training as well as that of the games."""
    mean, count = float(np.mean(values)), len(values)
    half = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / count**0.5)
    return {"mean": mean, "ci": [mean - half, mean + half], "runs": values}
