"""A class for each kind of failure that a program would treat differently."""

from typing import Any


class TuttiError(Exception):
    """`code` is one of tutti's error codes, and `message` names the cause."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class InvalidError(TuttiError, ValueError):
    """A wrong request, bad input, or input past a limit."""


class RefusedError(TuttiError):
    """The token is unknown, or does not allow this."""


class NotFoundError(TuttiError, LookupError):
    """No such database, collection or document."""


class ConflictError(TuttiError):
    """Another write got in first."""


class ExpiredError(TuttiError):
    """The version that a page was to come from is gone."""


class UnavailableError(TuttiError):
    """Something is down or overloaded. Nothing was written."""


class IncompleteError(TuttiError):
    """No whole answer came in time. A write may or may not have been applied."""


_CLASSES: dict[str, type[TuttiError]] = {
    "invalid": InvalidError,
    "limit": InvalidError,
    "unauthorized": RefusedError,
    "forbidden": RefusedError,
    "not_found": NotFoundError,
    "conflict": ConflictError,
    "expired": ExpiredError,
    "overloaded": UnavailableError,
    "unavailable": UnavailableError,
    "incomplete": IncompleteError,
}


def error_of(response: dict[str, Any]) -> TuttiError:
    code, message = response["error"]["code"], response["error"]["message"]
    return _CLASSES.get(code, TuttiError)(code, message)
