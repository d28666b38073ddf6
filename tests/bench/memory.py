"""Whether memory stays flat over many orders, on the race's track."""

from tests.bench.contestants import DISPATCHBOT
from tests.bench.report import print_table
from tests.bench.track import on_track

READINGS = 5


async def run(sizes):
    step, megabytes = sizes.orders // READINGS, {}
    async with on_track("dispatchbot", [DISPATCHBOT, "serve"]) as track:
        megabytes["0"] = track.bot.megabytes
        for done in range(step, sizes.orders + 1, step):
            await track.rush(step)
            megabytes[f"{done:,}"] = track.bot.megabytes
            track.gemini.requests.clear()
    print_table(["Orders", *megabytes], [["Memory, MB", *megabytes.values()]])
