"""The ways in which work is turned down or put off. Each message is fit to show to people."""


class Refused(Exception):
    """Not allowed or not valid, and nothing was changed."""

    def __init__(self, reason: str, path: tuple[str | int, ...] = ()) -> None:
        super().__init__(reason)
        self.path = path
        """The argument at fault, if it is known."""


class TryLater(Exception):
    """A service is down or busy."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class Bounced(Exception):
    """An address will never take this notice."""


class Misconfigured(Exception):
    """The settings contradict what a server says of itself."""


def back_off(attempts: int, ceiling: float = 60) -> float:
    """Seconds to wait after this many failures in a row."""
    return min(2.0 ** min(attempts - 1, 20), ceiling)
