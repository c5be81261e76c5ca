class Error(Exception):
    """A failure, with the place, the cause and the way out. By itself, that of the system."""

    def __init__(
        self,
        message: str,
        path: str | None = None,
        shard: str | None = None,
        key: str | None = None,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.shard = shard
        self.key = key


class DataError(Error):
    """The data is at fault."""


class UsageError(Error, ValueError):
    """The request cannot be carried out as it stands."""


class StallError(Error):
    """A batch did not come in time."""
