"""The same work through dispatchbot and through bots on four agent frameworks, one at a time."""

import asyncio
import sys
import time
from statistics import median

from tests.bench.chart import draw
from tests.bench.contestants import commands
from tests.bench.report import print_table
from tests.bench.sizes import QUICK
from tests.bench.tokens import tokens_in
from tests.bench.track import on_track

MODEL_SECONDS, READING_SECONDS, WAITS = 0.4, 0.2, 2
CHARTED = {
    "Mention to card, record named, ms": "lower",
    "Mention to card, none named, ms": "lower",
    "Click to receipt, ms": "lower",
    "CPU per order, ms": "lower",
    "Orders per second": "higher",
    "Memory, MB": "lower",
}


async def run(sizes):
    bots = commands()
    races = [{bot: await _measure(bot, command, sizes) for bot, command in bots.items()} for _ in range(sizes.races)]
    medians = {
        figure: {bot: median(race[bot][figure] for race in races) for bot in bots} for figure in races[0]["dispatchbot"]
    }
    rows = ([figure, *by_bot.values(), _against_best(figure, *by_bot.values())] for figure, by_bot in medians.items())
    print_table(["", *bots, "Against the best rival"], rows)
    if sizes != QUICK:
        draw([(figure, better, medians[figure]) for figure, better in CHARTED.items()])


def _against_best(figure, ours, *theirs):
    best = max if CHARTED.get(figure) == "higher" else min
    return f"{ours / best(theirs):.2f}x"


async def _measure(bot, command, sizes):
    print(f"Timing {bot}", file=sys.stderr)
    async with on_track(bot, command) as track:
        await track.order(reading_seconds=READING_SECONDS)  # The first one loads code and opens connections.
        return await _waits(track) | await _costs(track, sizes.race_orders)


async def _waits(track):
    track.timings.clear()
    track.gemini.delay = MODEL_SECONDS
    for naming in ("WO-", "diner") * WAITS:
        await track.ask(naming)
        await track.order(naming, READING_SECONDS)
    return {
        f"Mention to {end}, {label}, ms": median(track.timings[end, naming])
        for naming, label in (("WO-", "record named"), ("diner", "none named"))
        for end in ("answer", "card")
    } | {"Click to receipt, ms": median(track.timings["receipt"])}


async def _costs(track, orders):
    """With a model that takes no time, only the bot's own cost is left."""
    track.gemini.delay, track.gemini.requests = 0, []
    cpu, start = track.bot.cpu_seconds, time.perf_counter()
    await track.rush(orders)
    seconds = time.perf_counter() - start
    await asyncio.sleep(0.3)  # What a bot stores after its last word counts too.
    return {
        "CPU per order, ms": (track.bot.cpu_seconds - cpu) / orders * 1000,
        "Orders per second": orders / seconds,
        "Memory, MB": track.bot.megabytes,
        "Model calls per order": len(track.gemini.requests) / orders,
        "Tokens sent per order": sum(tokens_in(request.body) for request in track.gemini.requests) / orders,
    }
