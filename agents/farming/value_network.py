"""The network of afterstates at Farming Dice. Torch derives its inputs from the observation.

Stored weights depend on every input here, so a change needs a new class beside this one.
"""

import torch
from torch import Tensor

from agents.nn.values import Block, Judgement, SeatValues
from farming_env.state import BANK, TOKENS
from tabletop.ruleset import Ruleset

FIELDS = (
    *("in_play", "piles", "cornered", "roller", "left", "right"),
    *("crop_faces", "faces", "dice_to_roll"),
)
PAIR_INPUTS = {"held": 4, "owner": 7, "holder": 3, "between": 3}
SEAT_INPUTS = {"pile": 8, "crop": 8, "neighbours": 6, "turn": 5, "faces": 9, "table": 5}


class FarmingValues(SeatValues):
    """Each farmer's holding of each crop is read alike, and summed for its holder and its owner."""

    def __init__(self, width: int) -> None:
        units = width // 4
        super().__init__(width, {"holds": units, "is_held": units} | SEAT_INPUTS, {"ending": 2})
        self.pair = Block(units, PAIR_INPUTS, {})

    def fields_for(self, ruleset: Ruleset) -> tuple[str, ...]:
        return FIELDS

    def forward(self, seen: dict[str, Tensor], ruleset: Ruleset) -> Judgement:
        players, count = ruleset.num_players, seen["faces"].shape[1]
        in_play, roller, left, right, crop_faces, dice, cornered = (
            seen[name][:players]
            for name in (
                "in_play",
                "roller",
                "left",
                "right",
                "crop_faces",
                "dice_to_roll",
                "cornered",
            )
        )
        numbers = torch.arange(players, device=in_play.device)
        held, banked = (
            TOKENS * seen["piles"][:players, :players],
            TOKENS * seen["piles"][BANK, :players],
        )
        size, own, farmers = held.sum(1), held[numbers, numbers], in_play.sum(0)
        faces, chosen = 6 * seen["faces"], dice.sum(0)

        # How many farmers who are still in lie from each seat to each other, clockwise.
        before = in_play.cumsum(0) - in_play
        steps = (before - before[:, None]) % farmers.clamp(min=1)
        both = in_play * in_play[:, None]
        on_left, on_right = both * (steps == 1), both * (steps == farmers - 1)
        wait = (steps * roller[:, None]).sum(0)
        soon = size - roller * faces[1:].sum(0) + left * faces[1] + right * faces[2]
        frail = 2 / (1 + soon.clamp(min=0))

        levels = torch.arange(TOKENS, device=in_play.device).view(-1, 1, 1, 1)
        mine = torch.eye(players, device=in_play.device)[:, :, None].expand_as(held)
        pairs = {
            "held": (held - levels).clamp(0, 1),
            "owner": torch.stack([frail, soon <= 0, banked / 2, own / 2, crop_faces, dice, roller])[
                :, None
            ],
            "holder": torch.stack([frail, roller, torch.ones_like(roller)])[:, :, None],
            "between": torch.stack([mine, on_left, on_right]),
        }
        units = self.pair(pairs, players, players, count).relu_() * pairs["held"][0]
        about = torch.stack([frail, soon.clamp(max=4) / 2, soon <= 0])[:, None]
        sizes = (soon - torch.arange(6, device=in_play.device)[:, None, None]).clamp(0, 1)
        rolling = torch.stack([roller, left, right])
        seats = {
            "holds": units.sum(2),
            "is_held": (units * (1 - mine)).sum(1),
            "pile": torch.cat(
                [
                    sizes,
                    torch.stack([soon / 4 - 1, (soon.clamp(min=0) / size.sum(0).clamp(min=1)) * 2]),
                ]
            ),
            "crop": torch.stack(
                [
                    own / 2,
                    own == 0,
                    banked / 2,
                    banked == 0,
                    banked >= 3,
                    cornered,
                    crop_faces,
                    dice,
                ]
            ),
            "neighbours": torch.cat([(about * on_left).sum(2), (about * on_right).sum(2)]),
            "turn": torch.cat([rolling, torch.stack([wait / 2, wait / farmers.clamp(min=1)])]),
            "faces": torch.cat(
                [rolling * chosen / 2, rolling * faces[0], rolling * (faces.sum(0) > 0)]
            ),
            "table": torch.stack(
                [
                    farmers / 3 - 1,
                    farmers == 2,
                    (size > 0).sum(0) == 2,
                    size.sum(0) / 8 - 1,
                    farmers >= 0,
                ]
            )[:, None],
        }
        if ruleset.setup.last_standing:
            seats["ending"] = torch.stack([in_play, soon <= 0])
        return self.judged(seats, numbers[:, None].expand(-1, count), in_play)
