"""`dispatchbot serve`."""

import click


@click.command(epilog="Example:\n\n  dispatchbot serve")
def serve() -> None:
    """Run the bot on Slack, with dispatchbot.toml and .env from this folder."""
    from bot.settings import load_config, load_environment

    config, environment = load_config(), load_environment()  # A typo is reported before the slow imports.

    import asyncio
    import gc
    import logging
    import signal

    import uvloop

    from bot import logs
    from bot.app import running

    async def run() -> None:
        stop = asyncio.Event()
        async with running(config, environment) as bot:
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stop.set)
            gc.freeze()  # What start-up loaded stays for good, so the collector need not walk it again.
            logging.getLogger(__name__).info("ready", extra={"url": bot.url})
            await stop.wait()

    logs.configure()
    uvloop.run(run())
