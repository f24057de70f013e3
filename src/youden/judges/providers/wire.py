"""What the two protocols have in common."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import msgspec

from youden.judges.calling.messages import AttemptError, Reply, Request, Trouble
from youden.judges.calling.target import Target
from youden.judges.prompt import schema
from youden.judges.providers.troubles import classify, excerpt

S = TypeVar("S")
_encode = msgspec.json.Encoder().encode


class Wire(ABC):
    """Writes a request's body and reads the reply's. The SDKs check neither."""

    path: str

    def __init__(self, target: Target) -> None:
        self._target = target
        self._endpoint = target.endpoint

    def body(self, request: Request) -> bytes:
        return _encode(self._fields(request, schema(request.choices) if request.choices else None))

    @abstractmethod
    def _fields(self, request: Request, schema: dict[str, Any] | None) -> dict[str, Any]: ...

    @abstractmethod
    def read(self, body: object, request_id: str | None) -> Reply:
        """Raises AttemptError where the body is no reply from a model."""


def shaped(body: object, shape: type[S]) -> S:
    try:
        return msgspec.convert(body, shape, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError):
        error = body.get("error") if isinstance(body, dict) else None
        # Some gateways send their errors with status 200, and the real status inside.
        if isinstance(error, dict) and isinstance(status := error.get("code"), int) and status >= 400:
            raise classify(status, body) from None
        raise AttemptError(
            Trouble.TRANSIENT, f"the reply has an unknown shape: {excerpt(str(body))}"
        ) from None


def storable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
