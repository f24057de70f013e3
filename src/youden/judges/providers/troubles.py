"""What an error from a provider means: stop, slow down, try again, or give up on one item."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from youden.judges.calling.messages import AttemptError, Trouble
from youden.records import clock

_LONGEST_MESSAGE = 500

_BILLING_CODE = re.compile(r"insufficient_quota|credit_balance|billing_|spend_limit")
_BILLING_TEXT = re.compile(r"credit balance|usage limits|exceeded your current quota", re.IGNORECASE)
_ITEM = re.compile(
    r"context.(length|size|window|limit)|too.(long|many.(input.)?tokens)|above_max_length|request.too.large"
    r"|content.(filter|polic|management)|usage polic|invalid_prompt|flagged|maximum model length",
    re.IGNORECASE,
)
_SETUP = re.compile(
    r"(unsupported|unknown|unrecognized|invalid|missing).(required.|request.)?(parameter|argument|model|schema)"
    r"|response_format|json_schema|output_config|max_(completion_)?tokens|model_not_found|organization_on_hold"
    r"|extra inputs are not permitted|api.key",
    re.IGNORECASE,
)


def classify(
    status: int, body: object, parameters: Iterable[str] = (), headers: Mapping[str, str] | None = None
) -> AttemptError:
    """`body` is the parsed JSON, or else the text. `parameters` are the names of those that were sent."""
    error = body.get("error", body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {}
    details = fields.get("details")
    code = details.get("error_code") if isinstance(details, dict) else None
    codes = " ".join(str(part) for part in (code, *map(fields.get, ("code", "error_code", "type"))) if part)
    message = excerpt(str(fields.get("message") or fields.get("detail") or error or "no message"))
    said = f"{codes} {message}"
    param = str(fields.get("param") or "messages")

    if status == 402 or _BILLING_CODE.search(codes) or (status == 400 and _BILLING_TEXT.search(message)):
        trouble = Trouble.BILLING
    elif status == 429:
        trouble = Trouble.ITEM if "request too large" in message.lower() else Trouble.THROTTLED
    elif status == 529 or (status == 503 and "overloaded" in said.lower()):
        trouble = Trouble.THROTTLED
    elif status in (408, 409) or status >= 500:
        trouble = Trouble.TRANSIENT
    elif status == 413 or (status in (400, 403, 422) and _ITEM.search(said)):
        trouble = Trouble.ITEM
    elif status in (400, 422):
        named = any(re.search(rf"\b{re.escape(name)}\b", message) for name in parameters if len(name) > 4)
        about_setup = named or _SETUP.search(said) or not param.startswith("messages")
        trouble = Trouble.SETUP if about_setup else Trouble.REJECTED
    elif status == 403 and not isinstance(body, dict):
        trouble = Trouble.REJECTED  # a firewall's page, which can be about one item's text
    else:
        trouble = Trouble.SETUP
    return AttemptError(trouble, f"HTTP {status}: {message}", status=status, wait=_wait(headers or {}))


def excerpt(text: str) -> str:
    line = " ".join(text[: 4 * _LONGEST_MESSAGE].encode(errors="replace").decode().split())
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}…"


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        when = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, (when.replace(tzinfo=when.tzinfo or UTC) - clock.now()).total_seconds())
    return None
