from contextlib import AsyncExitStack

import pytest

from backoffice_mcp.sample import load_sample
from tests.backoffice.clerk import Clock, a_clerk, an_office, served


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def company(db, clock):
    """The sample company's database, on Tuesday 9 March 2027 at 9:10 in Chicago."""
    await db.run(load_sample, an_office(clock))
    return db


@pytest.fixture
async def start(company, clock):
    """Starts one more server on that database, and gives a clerk who talks to it."""
    async with AsyncExitStack() as stack:

        async def start(**options):
            url = await stack.enter_async_context(served(company, an_office(clock, **options)))
            return await stack.enter_async_context(a_clerk(url))

        yield start


@pytest.fixture
async def clerk(start):
    return await start()
