"""The one kind of failure that the command line shows as a sentence instead of a traceback."""

import click


class SetupError(click.ClickException):
    """A setting, a file or a service is wrong. The message names the cause and the remedy."""
