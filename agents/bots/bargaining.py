"""Two of compost's options change a bot's moves and observations, so a bot keeps its own."""

import functools
from typing import NamedTuple

from tabletop.fields import Fields
from tabletop.play.view import Views
from tabletop.ruleset import Data, Ruleset


class Bargaining(NamedTuple):
    """An agent plays under these options as it was trained, whatever its table has."""

    counter_offers: bool = False
    offer_history: int = 0

    @classmethod
    def of(cls, ruleset: Ruleset) -> "Bargaining":
        """A game that lacks these options counts as having them off."""
        return cls(bool(_counters(ruleset)), getattr(ruleset, "offer_history", 0))


def _counters(ruleset: Ruleset) -> int:
    return getattr(ruleset, "counter_offers", 0)


def past_offer_fields(rules: Ruleset | type[Ruleset]) -> Fields:
    """Return the layout of one offer in `offer_history`."""
    return getattr(rules, "past_offer_fields", Fields())


def adapted(views: Views, counter_offers: bool = False, offer_history: int = 0) -> Views:
    """Return the views for a bot with these options. Without `counter_offers` it cannot make one,
    but still answers one."""
    changes = changes_for(views.ruleset, counter_offers, offer_history)
    return views.under(**changes) if changes else views


@functools.lru_cache(64)
def changes_for(ruleset: Ruleset, counter_offers: bool = False, offer_history: int = 0) -> Data:
    """Return the options under which such a bot sees these rules, if it needs any."""
    counters, history = _counters(ruleset), Bargaining.of(ruleset).offer_history
    if (counter_offers or not counters) and offer_history == history:
        return {}
    return {"counter_offers": counters * counter_offers, "offer_history": offer_history}
