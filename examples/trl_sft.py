"""A language model imitates a bot, by TRL's supervised fine-tuning on a chat file.

    pip install '.[trl]'
    huerta collect heuristic --env compost --format chat --games 100
    python examples/trl_sft.py datasets/compost-heuristic-v0.jsonl --out sft

The loss is on the replies alone.
"""

import argparse
from pathlib import Path

import torch
from datasets import Dataset
from trl import SFTConfig, SFTTrainer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chats", help="a file from huerta collect --format chat")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=-1, help="in place of one pass over the file")
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--out", type=Path, default=Path("sft"))
    flags = parser.parse_args()
    if flags.out.exists():
        parser.error(f"{flags.out} exists already; choose another --out")
    config = SFTConfig(
        str(flags.out),
        max_length=None,  # by default TRL keeps 1,024 tokens, and a long prompt loses its reply
        num_train_epochs=1,
        max_steps=flags.steps,
        per_device_train_batch_size=flags.batch_size,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available(),
        logging_steps=1,
        report_to="none",
    )
    trainer = SFTTrainer(flags.model, config, train_dataset=Dataset.from_json(flags.chats))
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    main()
