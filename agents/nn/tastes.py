"""What an agent wants from a trade besides its own chance to win. Populations differ in this."""

from typing import Annotated

import numpy as np

from agents.bots.bargaining import Bargaining, past_offer_fields
from tabletop.errors import InputError
from tabletop.jit import Array
from tabletop.play.worlds import Worlds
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

    def would_ask(self, worlds: Worlds) -> Array | bool:
        if self.patience is None:
            return True
        return np.rint(3 * worlds.observe(fields=["declined"]).sum(1)) < self.patience

    def bias(
        self, worlds: Worlds, rows: Array, partners: Array, before: Array, after: Array, got: Array
    ) -> Array:
        """Return what M trades are worth beyond the decider's own gain.

        They are made in these `rows` of `worlds`, with `partners` who are counted from the
        decider, as the chances `before` and `after` are. `got` is what each adds to its hand.
        """
        trades, gains = np.arange(len(rows)), after - before
        leaders = 1 + before[:, 1:].argmax(1)
        bias = -self.envy * gains[trades, partners] - self.spite * gains[trades, leaders]
        if self.likes:
            bias += got @ self.likes
        if self.reciprocity:
            bias += self.reciprocity * _goodwill(worlds)[rows, partners]
        return bias


def offers_to_answer(worlds: Worlds) -> tuple[Array, Array]:
    """Return the maker of the offer that each decider is to answer, and what the decider would get.

    The observation shows an offer from the side of the seat whose turn it is.
    """
    active, partner, give, get = (
        worlds.observe(fields=[name]) for name in ("active", "partner", "offer_give", "offer_get")
    )
    return 1 + (active + partner)[:, 1:].argmax(1), 4 * (get - give) * (active - partner)[:, :1]


def _goodwill(worlds: Worlds) -> Array:
    """Return (N, seats): how many of the decider's offers each seat took, less those it did not."""
    fields, history = past_offer_fields(worlds.ruleset), worlds.observe(fields=["offer_history"])
    past = fields.unpack(history.reshape(len(worlds), -1, fields.size))
    answers = past["maker"][..., 0] * (past["answer"] @ [1, -1, -1])
    return (answers[..., None] * past["partner"]).sum(1)
