"""What a bot gets. A view holds only a concealed copy of the state, so it has nothing to leak."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, overload

import numpy as np

from tabletop.errors import InputError
from tabletop.jit import Array, from_bytes
from tabletop.kernels import mask_rows
from tabletop.play.rendering import svg_of
from tabletop.play.selection import checked_names
from tabletop.rng import imagined_seed
from tabletop.ruleset import Data, Offer, Ruleset
from tabletop.schema import checked_whole
from tabletop.storage.layouts import migrated
from tabletop.system.threads import MAX_THREADS
from tabletop.text import prompting, replies

Events = list[list[int]]


class View:
    """All that one seat knows at one moment. It does not change as the game goes on."""

    def __init__(
        self, ruleset: Ruleset, seen: Array, seat: int, slot: int, events: Events | None
    ) -> None:
        self.ruleset = ruleset
        self.seat = seat
        self.slot = slot
        """One seat of one game in play: the key for a bot's memory."""
        self._seen = seen
        self._events = events

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._seen = migrated(self._seen.tobytes(), self._seen.dtype, self.ruleset.state_dtype)

    @cached_property
    def legal_actions(self) -> list[int]:
        """Empty if the seat is not to decide."""
        state = self._seen[0]
        return state["legal"][: state["num_legal"]].tolist() if state["seat"] == self.seat else []

    @cached_property
    def observation(self) -> Array:
        return self.stacked().observations[0]

    @cached_property
    def action_mask(self) -> Array:
        mask = np.zeros(self.ruleset.num_actions, np.int8)
        mask[self.legal_actions] = 1
        return mask

    @cached_property
    def table(self) -> Data:
        """What the seat can see, by name."""
        return self.ruleset.table(self._seen[0], self.seat)

    @cached_property
    def events(self) -> list[Data]:
        """What happened in public since the seat's last decision."""
        if self._events is None:
            raise InputError(
                "these games keep no events; make the batch with events=True, or give the bot "
                "reads_events = True"
            )
        return [self.ruleset.event(numbers) for numbers in self._events]

    def offers(self) -> list[Offer]:
        """Every whole offer that the seat could send now, or that its open one could become."""
        return list(self.ruleset.offers(self._seen[0])) if self.legal_actions else []

    def first_offer(self) -> Offer | None:
        return next(iter(self.ruleset.offers(self._seen[0])), None) if self.legal_actions else None

    def partners(self) -> dict[int, int]:
        """Each seat that an offer can be opened to now, with the action that opens it."""
        return self.ruleset.partners(self._seen[0]) if self.legal_actions else {}

    def action_name(self, action: int) -> str:
        return self.ruleset.checked_action_name(action, self._seen[0])

    def render(self) -> str:
        """The table as this seat sees it."""
        return self.ruleset.as_text(self.table)

    def prompt(self) -> str:
        """The rules in force, recent events, the table and the choices, in one text."""
        return prompting.prompt(self)

    def parse(self, reply: str, strict: bool = False) -> list[int]:
        """The actions that a reply to `prompt` means. A `ValueError` says why it means none.

        Models are read with `strict`, under which a sentence after reasoning is no answer.
        """
        return replies.parse(reply, self, strict)

    def reply(self, actions: list[int]) -> str:
        """The reply that plays these actions: one choice, or a whole offer."""
        return prompting.reply(self, actions)

    def _repr_svg_(self) -> str:
        return svg_of(self.ruleset, self.table, self.events if self._events else [])

    def imagine(self, seed: int | None = None, chance: str = "seeded") -> Any:
        """Return a `Game` that agrees with all the seat knows. Hidden cards and dice are new."""
        seed, explicit = imagined_seed(seed), self.ruleset.is_explicit(chance)
        if self._seen[0]["chance"]:
            raise InputError("a game is imagined from a decision, and this one waits for chance")
        states = from_bytes(self._seen.tobytes(), self.ruleset.state_dtype)
        self.ruleset.kernels.imagine_rows(states, self.ruleset.setups, np.array([seed], np.uint64))
        return self.ruleset.game_type.resumed(self.ruleset, states, seed, explicit)

    def stacked(self) -> "Views":
        """Return a stack that holds only this view."""
        seats, slots = np.array([self.seat]), np.array([self.slot])
        return Views(
            self.ruleset, self._seen, seats, slots, None if self._events is None else [self._events]
        )


class Views(Sequence[View]):
    """The views of many games, with their arrays stacked."""

    new_game: Array
    """A batch's views have these (N,) bools: no earlier step of its game viewed the slot."""
    fields: tuple[str, ...] | None = None
    threads = 1
    """A batch's views pass its `fields` and its `threads` on to the worlds that they imagine."""

    def __init__(
        self, ruleset: Ruleset, seen: Array, seats: Array, slots: Array, events: list[Events] | None
    ) -> None:
        self.ruleset = ruleset
        self.seen = seen
        """The concealed states, for compiled bots."""
        self.seats = seats
        self.slots = slots
        self._events = events

    @cached_property
    def observations(self) -> Array:
        ruleset, rows = self.ruleset, np.arange(len(self))
        out = np.empty((len(self), ruleset.observation_fields.size), np.float32)
        ruleset.kernels.observe_rows(self.seen, ruleset.setups, rows, self.seats, out)
        return out

    @cached_property
    def action_masks(self) -> Array:
        masks = np.empty((len(self), self.ruleset.num_actions), np.bool_)
        mask_rows(self.seen, np.arange(len(self)), masks)
        return masks

    def imagine(self, seed: Any = None, fields: Any = None, threads: int | None = None) -> Any:
        """Return `Worlds`: a determinization of each view, with new hidden cards and dice.

        `seed` is one for all, or one for each row, which then deals as in `View.imagine`.
        """
        names = self.fields if fields is None else checked_names(self.ruleset, fields)
        threads = (
            self.threads if threads is None else checked_whole(threads, 1, MAX_THREADS, "threads")
        )
        return self.ruleset.game_type.worlds.imagined(self.ruleset, self.seen, seed, names, threads)

    def without_offers(self) -> "Views":
        """Return copies in which no offer can be opened."""
        return self.under(**self.ruleset.macros.without_offers)

    def under(self, **options: Any) -> "Views":
        """Return copies with the moves and observations that other options of trade would give."""
        views = self.picked(np.arange(len(self)))
        views.ruleset = with_options(self.ruleset, **options)
        views.ruleset.kernels.relist_rows(views.seen, views.ruleset.setups)
        return views

    def picked(self, rows: Array) -> "Views":
        """Return copies of some of the views."""
        events = self._events and [self._events[row] for row in rows]
        return Views(self.ruleset, self.seen.take(rows), self.seats[rows], self.slots[rows], events)

    def __len__(self) -> int:
        return len(self.seats)

    def __iter__(self) -> Iterator[View]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice) -> list[View]: ...
    def __getitem__(self, index: int | slice) -> View | list[View]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        seen = from_bytes(self.seen[chosen : chosen + 1].tobytes(), self.ruleset.state_dtype)
        events = self._events[chosen] if self._events else None
        return View(self.ruleset, seen, int(self.seats[chosen]), int(self.slots[chosen]), events)


@lru_cache(256)
def with_options(ruleset: Ruleset, **options: Any) -> Ruleset:
    return type(ruleset)(ruleset.options.model_copy(update=options)) if options else ruleset
