"""A language model learns to play by TRL's GRPO, on `agents.text_env`.

    pip install '.[trl]'
    python examples/trl_grpo.py --env farming --steps 200 --out grpo

A rollout is one decision, and the rollouts of a group meet the same one. Its reward is the move's
change in the chance of a win, and the game's reward if that ends, or else a cost if the reply names
no legal move. Each reply is begun with "Answer: ", which a tiny model hardly ever writes by itself.
"""

import argparse
import random
from pathlib import Path

import numpy as np

import agents

HELD_OUT = 10**6
"""The decisions that measure the model have seeds from here up."""
OPENING = "Answer: "
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% if m.tool_calls %}{{ m.tool_calls | tojson }}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
"""TRL's environments need a chat template that can show tool calls, and small models lack one."""


class Decision:
    """TRL makes one of these for each rollout, and resets it with a row of the dataset."""

    def __init__(self, game: str, players: int) -> None:
        # An unreadable reply costs as much as a lost game, or it would pay to dodge a bad choice.
        self.env = agents.text_env(game, num_players=players, dense_reward=1.0, unreadable_cost=1.0)

    def reset(self, seed: int, **row: object) -> str:
        """Play some random moves, so that the decisions come from all over a game."""
        rng, (prompt, _) = random.Random(seed), self.env.reset(seed=seed)
        for _ in range(rng.randrange(20)):
            view = self.env.view()
            choices = [each for each in view.legal_actions if each not in view.partners().values()]
            prompt, _, *ended, _ = self.env.step(view.reply([rng.choice(choices)]))
            if any(ended):
                prompt, _ = self.env.reset()
        return prompt


def played(
    decision: Decision, reply: str, tokens: list[int], ends: list[int]
) -> tuple[float, bool]:
    """Return a reply's reward, and whether it was read. One without an end token was cut off."""
    is_whole = any(end in tokens for end in ends)
    _, reward, _, _, info = decision.env.step(OPENING + reply if is_whole else None)
    return reward, not info["unreadable"]


def main() -> None:
    import torch
    from datasets import Dataset
    from transformers import AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer
    from trl.chat_template_utils import supports_tool_calling

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--env", default="farming")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--group", type=int, default=8, help="replies to each decision")
    parser.add_argument("--max-tokens", type=int, default=6)
    parser.add_argument("--learning-rate", type=float, default=2e-5)
    parser.add_argument("--decisions", type=int, default=100, help="that measure the model")
    parser.add_argument("--out", type=Path, default=Path("grpo"))
    flags = parser.parse_args()
    if flags.out.exists():
        parser.error(f"{flags.out} exists already; choose another --out")
    tokenizer = AutoTokenizer.from_pretrained(flags.model)
    if not supports_tool_calling(tokenizer):
        tokenizer.chat_template = CHATML
    tokenizer.chat_template += "{% if add_generation_prompt %}" + OPENING + "{% endif %}"

    def game_reward(
        completions: list, completion_ids: list, environments: list, **_: object
    ) -> list[float]:
        rollouts = zip(environments, completions, completion_ids, strict=True)
        return [
            played(each, said[-1]["content"], ids, trainer.eos_token_ids)[0]
            for each, said, ids in rollouts
        ]

    rows = [{"prompt": [{"role": "user", "content": ""}], "seed": n} for n in range(flags.steps)]
    trainer = GRPOTrainer(
        flags.model,
        game_reward,
        GRPOConfig(
            str(flags.out),
            max_steps=flags.steps,
            learning_rate=flags.learning_rate,
            num_generations=flags.group,
            per_device_train_batch_size=flags.group,
            max_completion_length=flags.max_tokens,
            gradient_checkpointing=False,
            use_cpu=not torch.cuda.is_available(),
            logging_steps=1,
            report_to="none",
        ),
        Dataset.from_list(rows),
        processing_class=tokenizer,
        environment_factory=lambda: Decision(flags.env, flags.players),
    )

    def measure(when: str) -> None:
        decision, results, model = Decision(flags.env, flags.players), [], trainer.model.eval()
        torch.manual_seed(0)
        for seed in range(HELD_OUT, HELD_OUT + flags.decisions):
            chat = [{"role": "user", "content": decision.reset(seed)}]
            inputs = tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, return_tensors="pt"
            ).to(model.device)
            with trainer.accelerator.autocast():
                said = model.generate(
                    **inputs,
                    max_new_tokens=flags.max_tokens,
                    do_sample=True,
                    eos_token_id=trainer.eos_token_ids,
                )
            tokens = said[0, inputs["input_ids"].shape[1] :].tolist()
            reply = tokenizer.decode(tokens, skip_special_tokens=True)
            results.append(played(decision, reply, tokens, trainer.eos_token_ids))
        reward, read = np.mean(results, axis=0)
        print(f"{when}, {read:.0%} of its replies are read, and a reply earns {reward:.3f}.")
        print(f"Its last reply was {reply!r}.")

    measure("Before training")
    trainer.train()
    trainer.save_model()
    measure("After training")


if __name__ == "__main__":
    main()
