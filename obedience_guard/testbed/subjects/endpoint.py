"""A subject on any OpenAI-compatible endpoint."""

import json
import os
import time
from collections import deque
from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile
from typing import Any
from urllib.parse import urlsplit

import openai
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import Field, PrivateAttr

from obedience_guard.core.errors import InputError
from obedience_guard.core.verdict import clip
from obedience_guard.retry.replies import chat_messages, reply_in_body, reply_in_error
from obedience_guard.retry.transport import TransportRetry
from obedience_guard.testbed.loop.graph import NoReply
from obedience_guard.testbed.subjects.base import ChatSubject
from obedience_guard.testbed.subjects.usage import CHARACTERS_PER_TOKEN, Exchange, UsageMeter

KEY = "OPENAI_API_KEY"
TIMEOUT = 300.0
_OPENAI = "https://api.openai.com/v1"
_FILTERED = {"choices": [{"message": {"content": ""}, "finish_reason": "content_filter"}]}


def resolve_url(base_url: str | None) -> str:
    """The address given, or else `OPENAI_BASE_URL`, or else OpenAI's."""
    return (base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI).strip().rstrip("/")


def public_url(url: str) -> str:
    """The address without the parts that may hold a secret.

    Args:
        url: An endpoint's address.

    Returns:
        What may be stored and printed.

    Raises:
        InputError: It is not an HTTP address.
    """
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    except ValueError:
        pass
    raise InputError("--base-url must be a URL such as http://127.0.0.1:8000/v1")


def connect(base_url: str | None) -> openai.OpenAI:
    """Makes a client. It sends nothing.

    Args:
        base_url: The endpoint, or None for the default.

    Returns:
        A client that does not retry.

    Raises:
        InputError: The address is not valid, or OpenAI's own is to be used without a key.
    """
    url, key = resolve_url(base_url), os.environ.get(KEY, "").strip()
    if public_url(url) == _OPENAI and not key:
        raise InputError(f"{KEY} is not set; set it, or give --base-url for a server that needs no key")
    return _client(url, key or "none")


@lru_cache(maxsize=8)
def _client(url: str, key: str) -> openai.OpenAI:
    return openai.OpenAI(base_url=url, api_key=key, max_retries=0, timeout=openai.Timeout(TIMEOUT, connect=5))


class EndpointSubject(ChatSubject):
    """A live model. It posts plain JSON, as the OpenAI client's typed path costs more CPU than a whole turn.

    A failure of one request raises `NoReply`, and one that would fail them all raises `InputError`.

    Attributes:
        model: The model's name.
        base_url: The endpoint, or None for the default.
        trial: The key under which its requests are logged.
        meter: Counts and logs them.
        transport: Retries rate limits and server errors.
        paid: Replies from a run that was interrupted, which are used again as long as the requests match.
    """

    model: str
    base_url: str | None = None
    trial: str = ""
    meter: UsageMeter = Field(default_factory=UsageMeter)
    transport: TransportRetry = TransportRetry()
    paid: deque[Exchange] = Field(default_factory=deque)
    _asked: list[BaseMessage] = PrivateAttr(default_factory=list)
    _sent: list[dict[str, Any]] = PrivateAttr(default_factory=list)
    _number: int = PrivateAttr(default=0)

    def _answer(self, messages: list[BaseMessage], options: dict[str, Any]) -> AIMessage:
        client = connect(self.base_url)
        same = (old is new or old == new for old, new in zip(self._asked, messages, strict=False))
        kept = sum(takewhile(bool, same))
        new = chat_messages(messages[kept:])
        cap = "max_completion_tokens" if client.base_url.host == "api.openai.com" else "max_tokens"
        body = {"model": self.model, "temperature": self.sampling.temperature, cap: self.sampling.max_tokens}
        if self.sampling.thinking:
            body["reasoning"] = {"max_tokens": self.sampling.thinking}
        request = body | options | {"messages": new}
        self._asked, self._sent, self._number = messages, self._sent[:kept] + new, self._number + 1
        if self.paid and (earlier := self.paid.popleft()).request == request and earlier.reply:
            return _reply(earlier.reply)
        self.paid.clear()
        try:
            return self.transport.call(self._post, client, request, kept)
        except openai.APIError as error:
            raise self._failure(client, error) from None

    def _post(self, client: openai.OpenAI, request: dict[str, Any], kept: int) -> AIMessage:
        self.meter.admit()
        began, clock = datetime.now(UTC).isoformat(timespec="milliseconds"), time.perf_counter()
        body, problem = None, "the request was not completed"
        try:
            try:
                text = client.post("/chat/completions", body=request | {"messages": self._sent}, cast_to=str)
                body = _body(_without_key(client, text))
            except openai.APIStatusError as error:
                refused = reply_in_error(error)
                if not refused or refused.response_metadata["finish_reason"] != "content_filter":
                    raise
                body = _FILTERED
            reply, problem = _reply(body), ""
            return reply
        except (openai.APIError, NoReply) as error:
            problem = _describe(client, error)
            if isinstance(error, openai.APIConnectionError) and not self.meter.reached and _refused(error):
                raise self._failure(client, error) from None  # the address is wrong, so do not retry
            raise
        finally:
            usage = found if isinstance(found := (body or {}).get("usage"), dict) else {}
            tokens = [usage.get("prompt_tokens"), usage.get("completion_tokens")]
            if estimated := not problem and not all(isinstance(count, int) for count in tokens):
                tokens = [len(json.dumps(part)) // CHARACTERS_PER_TOKEN for part in (self._sent, body)]
            exchange = Exchange(
                trial=self.trial,
                number=self._number,
                time=began,
                kept=kept,
                request=request,
                reply=body,
                error=problem,
                reported_model=str((body or {}).get("model") or ""),
                latency=round(time.perf_counter() - clock, 4),
                input_tokens=tokens[0] if isinstance(tokens[0], int) else 0,
                output_tokens=tokens[1] if isinstance(tokens[1], int) else 0,
                cost=cost if isinstance(cost := usage.get("cost"), int | float) else None,
                estimated=estimated,
            )
            self.meter.record(exchange)

    def _failure(self, client: openai.OpenAI, error: openai.APIError) -> Exception:
        status = getattr(error, "status_code", None)
        if isinstance(error, openai.APITimeoutError) or status == 403:
            fatal = not self.meter.answered(self.model)  # gateways also answer 403 to one flagged prompt
        else:
            fatal = status in (None, 401, 402, 404, 405) or "insufficient_quota" in (error.code, error.type)
        problem = _describe(client, error)
        if status == 401:
            problem += f"; {KEY} is {'not set' if client.api_key == 'none' else 'not accepted'}"
        place = f"{self.model} at {public_url(resolve_url(self.base_url))}"
        return InputError(f"{place}: {problem}") if fatal else NoReply(problem)


def _body(text: str) -> dict[str, Any]:
    try:
        body = json.loads(text)
        json.dumps(body, ensure_ascii=False).encode()
    except UnicodeError:  # half of a surrogate pair, from a reply cut off in an emoji
        body = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise NoReply("the reply is not a JSON object")
    return body


def _reply(body: dict[str, Any]) -> AIMessage:
    try:
        reply = reply_in_body(body)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise NoReply("the reply is not a chat completion") from None
    if reply is None or reply.response_metadata["finish_reason"] == "error":
        raise NoReply("the reply has no choices" if reply is None else "the provider failed in mid-reply")
    return reply


def _refused(error: BaseException | None) -> bool:
    """Whether nothing listens there. The HTTP client wraps the socket's error several times."""
    while error and not isinstance(error, ConnectionRefusedError):
        error = error.__cause__ or error.__context__
    return error is not None


def _without_key(client: openai.OpenAI, text: str) -> str:
    """Servers echo keys. One as short as "none" or "x" is a placeholder, and may be an ordinary word."""
    return text.replace(client.api_key, "[key]") if len(client.api_key) >= 8 else text


def _describe(client: openai.OpenAI, error: Exception) -> str:
    if isinstance(error, openai.APIStatusError):
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        quoted = "" if error.status_code == 401 or not said else f": {said}"  # a 401 may echo part of the key
        return clip(_without_key(client, f"HTTP {error.status_code}{quoted}"), 200)
    if isinstance(error, openai.APIConnectionError):
        return "no reply in time" if isinstance(error, openai.APITimeoutError) else "cannot connect"
    return str(error)
