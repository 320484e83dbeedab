"""The network `afterstates` as a bot."""

from typing import TYPE_CHECKING, Any

import numpy as np

from agents.bots.base import Opinion
from agents.nn.players.afterstates import AfterstatePlayer, softmax
from tabletop.jit import Array
from tabletop.play.view import Views
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_flag

if TYPE_CHECKING:
    from agents.nn.ppo.prospects import Foresight


class ShippedActor(AfterstatePlayer):
    summary = "looks one move ahead, despite its name; it takes `sample=true` and `offers=false`"
    version = "v2"

    def __init__(self, game: str, sample: bool = False, offers: bool = True) -> None:
        super().__init__(game, offers)
        self.samples = checked_flag(sample, "sample")

    def macros_in(self, ruleset: Ruleset) -> Any:
        return ruleset.macros and ruleset.macros.largest

    def foresight(self, ruleset: Ruleset) -> "Foresight":
        from agents.nn.ppo.prospects import Foresight

        return Foresight(self.agent(ruleset), ruleset)

    def scores(self, views: Views, offers: bool) -> tuple[Array, Array]:
        import torch

        foresight = self.prepared(views.ruleset, self.foresight)
        actor, (inputs, masks, _) = foresight.actor, foresight(views, offers)
        with torch.inference_mode():
            logits, values = actor(*(torch.from_numpy(x).to(actor.device) for x in (inputs, masks)))
        return np.where(masks, logits.cpu().numpy(), -np.inf), values.cpu().numpy()

    def opinion(self, views: Views) -> Opinion:
        """Give the policy's own probabilities. An offer's goes to the action that opens it."""
        macros, count = self.macros_in(views.ruleset), views.ruleset.num_actions
        if macros and views.action_masks[:, macros.give_up].any():
            return super().opinion(views)
        logits, values = self.scores(views, self.offers)
        first_actions = macros.first_actions if macros else np.arange(count)
        return Opinion(softmax(logits.astype(float)) @ np.eye(count)[first_actions], values)


class ActorPlayer(ShippedActor):
    """Plays in the same way with the network of a run, which may be `learning` meanwhile."""

    def __init__(
        self,
        game: str,
        network: Any,
        sample: bool = False,
        offers: bool = True,
        learning: bool = False,
    ) -> None:
        super().__init__(game, sample, offers)
        self.network, self._learning = network, learning

    def scores(self, views: Views, offers: bool) -> tuple[Array, Array]:
        if self._learning:
            self._prepared = None
        return super().scores(views, offers)
