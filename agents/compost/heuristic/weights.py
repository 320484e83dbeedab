"""The numbers by which the compost heuristic judges. All are in points, or are fractions."""

from agents.bots.scripted import weights_dtype

WEIGHTS = weights_dtype(
    # Resources in hand
    "dry",
    "wet",
    "oxygen",
    "glut",  # how much less a resource is worth as it nears the cap
    "theft",  # how much less under a predator that steals
    "spent",  # how much less for each organic that the bug has composted
    "closing",  # how much less as the end nears
    # Reaching a card
    "price",  # the share of a card's cost that is set against it while it is only a prospect
    "patience",  # what a card keeps of its appeal if it cannot be had this turn
    "dry_gap",  # how much each lacking resource puts it further off
    "wet_gap",
    "oxygen_gap",
    "surplus",  # how far spare resources, which the supply would change, close the gap
    "runner_up",  # the second-best prospect
    "next_turn",  # prospects for the next turn, against points now
    "eaten",  # what is left of a card that the predator is about to eat
    # The least that is worth one of a bug's five places
    "bar",
    "bar_per_organic",
    "bar_closing",
    "bar_lead",
    "bar_fourth",
    "bar_theft",  # how much lower under a predator that steals, or eats
    "bar_meals",
    # The fifth organic
    "finish",
    "finish_margin",  # the lead that it takes when scores are not certain
    "last_round_margin",
    "overtake",  # getting ahead of a rival who could end the game
    # The others
    "others",  # their prospects, when covering and anchoring
    "next_seat",
    "ahead",  # how much more a rival counts for each point of its lead
    "denial",  # their prospects, when composting
    "spare",  # a good organic that is nobody's first choice yet
    # Trades
    "trade_margin",
    "offer_margin",
    "offer_envy",  # the share of the partner's gain that counts as a loss
    "accept_margin",
    "accept_envy",
    # Co-op
    "bar_needed",  # how far the bar follows the points that gold still needs from each place
    "serve",  # a bug's first organic from its own menu
    "serve_scarce",  # more, the fewer of them are left in the deck
    "reserve",  # an unserved bug's reluctance to fill its fourth place
    "rescue",  # a compost that digs towards an unserved bug's organic
    "courtesy",  # leaving a served partner the point for its own menu
    "last_call",  # rounds before the deck's end at which any medal will do
    "last_call_theft",
    "pace",  # the deck's cards for each empty place, below which the bar drops
    "hurry",  # the most advanced bug's push to be able to end the game
)
