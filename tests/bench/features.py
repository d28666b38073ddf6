"""Every feature on a new database and on a large one. The two take turns, so that noise falls on both."""

import asyncio
from statistics import median
from typing import NamedTuple

from tests.bench.actions import COMMANDS, user_of
from tests.bench.history import furnish, grow, thread_of
from tests.bench.report import Timings, at_most, figure, flagged, p99, print_table
from tests.bench.stage import databases, staged

MOST_SLOWDOWN, COMMAND_LIMIT_MS, IDLE_SECONDS = 2, 50, 4
SIZES, EXPORTS = ("new", "large"), ("work-orders", "purchase-orders", "approvals")


class Measured(NamedTuple):
    timings: Timings
    costs: dict[str, float]


async def run(sizes):
    with databases() as servers:
        pairs = {name: await _measure(server, sizes) for name, server in servers.items()}
    columns = {f"{name}, {size}": each for name in pairs for size, each in zip(SIZES, pairs[name], strict=True)}
    _print_medians(pairs)
    _print_commands(columns)
    costs = [each.costs for each in columns.values()]
    print_table(["", *columns], ([name, *(each[name] for each in costs)] for name in costs[0]))


def _print_medians(pairs):
    names = sorted(pairs["SQLite"][0].timings, key=lambda name: (name[0] == "`" and "/" not in name, "/" in name))
    header = ["Median, ms", *(cell for name in pairs for cell in (f"{name}, new", "large", "ratio"))]
    print_table(
        header, ([name, *(cell for pair in pairs.values() for cell in _compare(name, *pair))] for name in names)
    )


def _print_commands(columns):
    names = [f"`/dispatch` {name}" for name in COMMANDS]
    rows = (
        [name, *(at_most(COMMAND_LIMIT_MS, p99(each.timings[name])) for each in columns.values())] for name in names
    )
    print_table(["p99, ms", *columns], rows)


def _compare(name, new, large):
    before, after = median(new.timings[name]), median(large.timings[name])
    return before, after, flagged(f"{figure(after / before)}x", when=after > before * MOST_SLOWDOWN)


async def _measure(server, sizes):
    async with staged(server) as new, staged(server) as large:
        await furnish(new)
        await grow(large, sizes)
        timings = await _take_turns(new, large, sizes)
        return [Measured(each, await _costs(stage)) for each, stage in zip(timings, (new, large), strict=True)]


async def _take_turns(new, large, sizes):
    long_thread = await thread_of(large, sizes.thread)
    async with user_of(new) as on_new, user_of(large) as on_large:
        for _ in range(sizes.rounds):
            for user, thread in ((on_new, await thread_of(new, 2)), (on_large, long_thread)):
                await user.use_slack(thread)
                await user.use_api()
                await user.use_tools()
        for _ in range(sizes.commands):
            await on_new.use_commands()
            await on_large.use_commands()
    return on_new.timings, on_large.timings


async def _costs(stage):
    before = stage.bot.cpu_seconds
    await asyncio.sleep(IDLE_SECONDS)
    idle = (stage.bot.cpu_seconds - before) / IDLE_SECONDS * 100
    exports = {f"`export {kind}`, s": (await stage.run("export", kind))[0] for kind in EXPORTS}
    return {"Start-up, s": stage.start_up_seconds, "Idle CPU, % of a core": idle} | exports
