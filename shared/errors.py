"""The errors that askwho reports to its users."""


class AskwhoError(Exception):
    """Something that the user can put right. The message is one line and names the cause."""


class InvalidEventError(AskwhoError):
    """An event breaks the contract or a limit."""


class CommunityLimitError(InvalidEventError):
    """An event names a new community, and there is no room for one."""


class NotFoundError(AskwhoError):
    """There is no such community or question."""


class UnavailableError(AskwhoError):
    """Kafka or the database is out of reach. Trying again is safe."""
