"""What an agent wants from a trade besides its own chance to win. Populations differ in this."""

from typing import Annotated

import numpy as np

from agents.bots.bargaining import Bargaining
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.ruleset import Ruleset
from tabletop.schema import Schema, real, whole

Weight = Annotated[float, real(-100, 100)]


class Tastes(Schema):
    """Each weight adds a term to the gain by which the agent makes and answers offers."""

    envy: Weight = 0.0
    """How much of the partner's gain counts against a trade. At 1 it demands half the surplus."""
    spite: Weight = 0.0
    """So does this much of the gain of the rival who is likeliest to win."""
    likes: list[Weight] = []  # noqa: RUF012
    """Each piece of a resource that it gets is worth so much chance of a win."""
    reciprocity: Weight = 0.0
    """So is each of its offers in `offer_history` that the partner took. A refusal takes it off."""
    patience: Annotated[int, whole(1, 100)] | None = None
    """It makes no more offers in a turn after so many refusals."""

    def check(self, ruleset: Ruleset) -> None:
        if self == Tastes():
            return
        if ruleset.macros is None or ruleset.cooperative:
            raise InputError("are tastes in trade, and these games have no offers", ("tastes",))
        if len(self.likes) not in (0, kinds := ruleset.macros.balances.shape[1]):
            problem = f"needs a number for each of the {kinds} resources"
            raise InputError(problem, ("tastes", "likes"))
        if self.reciprocity and not Bargaining.of(ruleset).offer_history:
            problem = "needs the option offer_history, to recall answers"
            raise InputError(problem, ("tastes", "reciprocity"))

    @property
    def bias_trades(self) -> bool:
        return bool(self.envy or self.spite or self.likes or self.reciprocity)

    def would_ask(self, negotiation: Array) -> Array:
        return negotiation["refusals"].sum(1) < (self.patience or np.inf)

    def bias(
        self,
        ruleset: Ruleset,
        negotiation: Array,
        partners: Array,
        terms: Array,
        before: Array,
        changes: Array,
    ) -> Array:
        """Return what M trades are worth beyond the decider's own gain.

        `before` has the seats' chances to win, and `changes` what each trade adds to them.
        """
        trades, leaders = np.arange(len(partners)), 1 + before[:, 1:].argmax(1)
        bias = -self.envy * changes[trades, partners] - self.spite * changes[trades, leaders]
        if self.likes:
            bias += terms @ self.likes
        if self.reciprocity:
            answers = negotiation["accepted"] - negotiation["declined"] - negotiation["countered"]
            goodwill = answers * (negotiation["past_partner"] == partners[:, None])
            bias += self.reciprocity * goodwill[:, : Bargaining.of(ruleset).offer_history].sum(1)
        return bias
