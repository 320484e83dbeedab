"""The settings that say which games a run learns from, and against whom."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from agents.bots.bargaining import Bargaining
from agents.loading.pools import without_self
from agents.nn.spec import Spec
from agents.registry import entry_for, ruleset_for
from agents.settings import Settings, Text, from_yaml
from tabletop.errors import InputError
from tabletop.ruleset import TRAINING_SETS, Ruleset
from tabletop.schema import Flag, Schema, real, whole, with_field_keys

LEAGUE = "league"
LARGEST_DECK = 3
"""A generated set with enough menus for any table."""
CardSets = Annotated[int, whole(0, TRAINING_SETS)]


class Part(Schema):
    """One kind of game in a mix. What it leaves out is as in the run."""

    players: Annotated[int, whole(-(2**31), 2**31)] | None = None
    options: Annotated[dict[str, Any], BeforeValidator(with_field_keys)] = {}  # noqa: RUF012
    opponents: Text | None = None
    card_sets: CardSets | None = None
    share: Annotated[float, real(1e-3, 1e3)] = 1.0


class MixSettings(Settings):
    opponents: Text = Field(
        "",
        description="a bot, a population (population:train, pool.yaml), self, a sum of those, "
        "or league [for PPO, self+2*heuristic; in a team, self]",
    )
    mix: Annotated[list[Part], BeforeValidator(from_yaml)] = Field(
        [],
        description="kinds of game to train across, such as "
        "'[{players: 2}, {options: {last_round: true}, opponents: greedy, share: 2}]'",
    )
    card_sets: CardSets = Field(
        0, description="train across the card sets generated:0 up to this number, less one"
    )
    card_generator: Text = Field(
        "generated", description="the version of those sets, such as generated_v0"
    )
    num_envs: Annotated[int, whole(1, 2**20)] = Field(1024, description="games at once")
    events: Flag = Field(False, description="true keeps the events in a learner's views")
    whole_offers: Flag = Field(False, description="true makes each small offer one action")

    @model_validator(mode="after")
    def _mix_is_possible(self) -> Self:
        if len(self.rulesets()) > self.num_envs:
            raise InputError(f"has more entries than the {self.num_envs} of num_envs", ("mix",))
        if any(self.card_sets_by_part()):
            try:
                self.ruleset().generated(LARGEST_DECK, self.card_generator)
            except InputError as error:
                raise error.within("card_sets") from None
        self.spec()
        return self

    def spec(self) -> Spec:
        rulesets, spec = self.rulesets(), entry_for(self.env).spec
        counters = any(Bargaining.of(ruleset).counter_offers for ruleset in rulesets)
        spec = spec.with_bargaining(Bargaining.of(rulesets[0])._replace(counter_offers=counters))
        return spec.with_whole_offers(self.whole_offers)

    def fields(self) -> list[str] | None:
        """Name the fields that the games' steps are to observe, or None for all."""
        return None

    def opponents_by_part(self) -> list[str]:
        return [part.opponents or self.opponents for part in self.mix or [Part()]]

    def opponents_by_name(self) -> list[tuple[str, Ruleset]]:
        """Return each bot that the run names as an opponent, with the rules that it plays under."""
        names = (without_self(text)[1] for text in self.opponents_by_part())
        pairs = zip(names, self.rulesets(), strict=True)
        return [(name, ruleset) for name, ruleset in pairs if name not in (LEAGUE, "")]

    def bots(self) -> set[str]:
        """Return the bots that the run loads by name."""
        return {name for name, _ in self.opponents_by_name()}

    def card_sets_by_part(self) -> list[int]:
        parts = self.mix or [Part()]
        return [self.card_sets if part.card_sets is None else part.card_sets for part in parts]

    def with_drawn_cards(self, ruleset: Ruleset, count: int, draw: int) -> Ruleset:
        """Return the rules with one of the first `count` card sets, or as they are if that is 0."""
        try:
            return ruleset.generated(draw % count, self.card_generator) if count else ruleset
        except InputError:  # the shortest deck has too few menus for five players
            return ruleset.generated(LARGEST_DECK, self.card_generator)

    def cards_lost(self) -> list[str]:
        """Say which of the user's own components the card sets replace in training."""
        parts = zip(self.rulesets(), self.card_sets_by_part(), strict=True)
        lost = [rules.lost_to_generator(self.card_generator) for rules, count in parts if count]
        names = ", ".join(sorted({name for each in lost for name in each}))
        return (
            [f"in training, the card sets replace these of your components: {names}"]
            if names
            else []
        )

    def rulesets(self) -> list[Ruleset]:
        """Return the rules that the run learns under. It is measured under its own, `ruleset()`."""
        own, rulesets = self.ruleset(), []
        for number, part in enumerate(self.mix):
            players = {} if part.players is None else {"num_players": part.players}
            try:
                if part.opponents is not None and LEAGUE in (self.opponents, part.opponents):
                    raise InputError("a league is for the whole run", ("opponents",))
                options = own.written_options() | part.options | players
                rulesets.append(ruleset_for(self.env, options))
                if rulesets[-1].cooperative != own.cooperative:
                    raise InputError("one run cannot mix cooperative and competitive games")
                if Bargaining.of(rulesets[-1]).offer_history != Bargaining.of(own).offer_history:
                    raise InputError("offer_history is the same for a whole run", ("options",))
            except InputError as error:
                raise error.within("mix", number) from None
        return rulesets or [own]
