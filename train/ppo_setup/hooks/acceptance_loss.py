"""The default network's auxiliary task: to predict which of its offers will be accepted."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from train.ppo_setup.hooks.base import AuxiliaryLoss
from train.ppo_setup.rollout import NO_STEP, Minibatch, Rollout


class AcceptanceLoss(AuxiliaryLoss):
    """The labels come from the rollout's own observations: an offer was accepted if its maker's
    hand has changed by that seat's next decision."""

    def __init__(self, weight: float, first_offer: int, hand: slice) -> None:
        super().__init__()
        self._weight, self._first_offer, self._hand = weight, first_offer, hand

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        steps, hands = rollout.next_steps, rollout.observations[..., self._hand]
        is_known = (steps != NO_STEP) & (steps < len(steps))
        later_hands = hands.gather(0, (steps * is_known)[..., None].expand_as(hands))
        rollout.extras["answered"] = is_known & (rollout.actions >= self._first_offer)
        rollout.extras["accepted"] = (later_hands != hands).any(2)

    def forward(self, batch: Minibatch) -> Tensor:
        offers = (batch.actions - self._first_offer).clamp(min=0)
        logits = batch.acceptance.gather(1, offers[:, None])[:, 0]
        accepted, answered = batch.extras["accepted"].float(), batch.extras["answered"].float()
        batch.metrics["acceptance_loss"] = loss = binary_cross_entropy_with_logits(
            logits, accepted, answered
        )
        return self._weight * loss
