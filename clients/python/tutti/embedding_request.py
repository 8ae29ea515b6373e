"""What passes between the server of `tutti-embed` and its model."""

from dataclasses import dataclass
from email.message import Message

from tutti.results import Json


class RefusedError(Exception):
    """The request is at fault."""


@dataclass(frozen=True)
class Asked:
    """What a request says besides its texts."""

    role: str | None = None  # "query" or "document", which chooses the model's prompt
    prefix_bytes: int | None = None  # unless None, the texts begin with a prompt of their own
    dimensions: int | None = None

    @classmethod
    def of(cls, request: Json, headers: Message) -> "Asked":
        role, prefix = headers["Tutti-Input"], headers["Tutti-Prefix-Bytes"]
        dimensions = request.get("dimensions")
        if role not in (None, "query", "document"):
            raise RefusedError('Tutti-Input must be "query" or "document"')
        if prefix is not None and not (prefix.isdecimal() and len(prefix) < 10):
            raise RefusedError("Tutti-Prefix-Bytes must be a number of bytes")
        if dimensions is not None and (type(dimensions) is not int or dimensions < 1):
            raise RefusedError('"dimensions" must be a whole number above 0')
        return cls(role, int(prefix) if prefix else None, dimensions)
