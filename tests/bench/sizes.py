"""How much work a run does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    races: int = 3
    race_orders: int = 64
    rows: int = 100_000  # Work orders in a file, and finished conversations in the large database.
    waiting: int = 1000
    thread: int = 500
    rounds: int = 15
    commands: int = 200
    stalled: int = 500
    orders: int = 10_000


QUICK = Sizes(races=1, race_orders=32, rows=5000, waiting=50, thread=30, rounds=3, commands=20, stalled=50, orders=320)
