"""A Chat Completions server that costs little itself: `python mock.py` prints its port.

POST /MILLISECONDS/v1/chat/completions answers after that long, in whichever form the request asks for.
GET /seen gives the number of calls and the seconds from the first to the last, and starts counting anew.
"""

import asyncio
import json
import re
import time
import zlib

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_EXPLANATION = "The answer gives the same period and the same conditions as the policy that it cites."


def _filled(schema: dict, passes: bool) -> str:
    texts = {"evidence": "Thank you for writing to us."}
    return json.dumps(
        {
            name: field["enum"][not passes] if "enum" in field else texts.get(name, _EXPLANATION)
            for name, field in schema["properties"].items()
        }
    )


def _completion(body: bytes) -> bytes:
    request = json.loads(body)
    passes = zlib.crc32(body) % 5 > 0
    if described := request.get("response_format"):
        content = _filled(described["json_schema"]["schema"], passes)
    else:
        content = f"{_EXPLANATION}\n\nGRADE: {'C' if passes else 'I'}"
    message = {"role": "assistant", "content": content}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 50, "total_tokens": len(body) // 4 + 50}
    reply = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": request["model"]}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    return json.dumps(reply | {"choices": choices, "usage": usage}).encode()


class _Seen:
    def __init__(self) -> None:
        self.calls, self.first, self.last = 0, 0.0, 0.0


class _Client(asyncio.Protocol):
    seen = _Seen()

    def connection_made(self, transport) -> None:
        self._transport, self._buffer = transport, b""

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        head, whole, body = self._buffer.partition(b"\r\n\r\n")
        length = _LENGTH.search(head)
        if not whole or (length and len(body) < int(length[1])):
            return
        self._buffer, seen, now = b"", _Client.seen, time.monotonic()
        if head.startswith(b"GET"):
            _Client.seen = _Seen()
            self._send(json.dumps([seen.calls, seen.last - seen.first]).encode())
            return
        delay = int(head.split(b"/")[1]) / 1000
        seen.calls, seen.first, seen.last = seen.calls + 1, seen.first or now, now + delay
        asyncio.get_running_loop().call_at(now + delay, self._send, _completion(body))

    def _send(self, body: bytes) -> None:
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
        self._transport.write(head + body)


async def _serve() -> None:
    server = await asyncio.get_running_loop().create_server(_Client, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve())
