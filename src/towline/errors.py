"""What can go wrong, named by what should happen next. Each message gives the cause and the remedy."""


class Problem(Exception):
    """Something failed that may work when tried again. It costs a ticket one attempt."""


class Outage(Problem):
    """A service is out of reach or asks us to wait. It costs no attempt."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refusal(Problem):
    """Trying again cannot help until a person acts. It blocks a ticket."""


class BadSetup(Refusal):
    """The command line, the settings or the machine are wrong. A command exits with 2."""
