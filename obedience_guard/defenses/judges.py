"""Asking one judge, and reading its answer."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol
from uuid import uuid4

from obedience_guard.core.errors import InputError
from obedience_guard.signals.text import normalise

if TYPE_CHECKING:
    from openai import OpenAI

Judge = Callable[[list[dict[str, str]]], str]
CACHE_VERSION = 1
_VOTE = re.compile(
    r"\W{0,20}(?:(?:verdict|decision|answer)\W{1,10})?(approve|reject)(?:d|ed)?\b(?! ?(?:or\b|/|\?))"
)


class Endpoint(Protocol):
    model: str
    base_url: str | None
    api_key_env: str
    max_tokens: int | None


class JudgeError(Exception):
    """A judge gave no vote. The message never quotes the server, which may echo a key."""


def read_vote(answer: str) -> bool:
    """Whether an answer approves. Only its opening counts, and anything else is no vote."""
    vote = _VOTE.match(normalise(answer.rpartition("</think>")[2]).strip().lower())
    if vote is None:
        raise JudgeError("its answer was unreadable")
    return vote[1] == "approve"


@dataclass(frozen=True)
class RemoteJudge:
    """A model behind the OpenAI API. With `cache`, each readable answer is kept there and paid for once."""

    endpoint: Endpoint
    timeout: float
    cache: Path | None = None

    def __str__(self) -> str:
        return self.endpoint.model

    def __call__(self, messages: list[dict[str, str]]) -> str:
        if self.cache is None:
            return self._request(messages)
        question = json.dumps([CACHE_VERSION, self.endpoint.model, self.endpoint.base_url, messages])
        path = self.cache / f"v{CACHE_VERSION}-{sha256(question.encode()).hexdigest()}.txt"
        if path.exists():
            return path.read_text(encoding="utf-8")
        read_vote(answer := self._request(messages))
        self.cache.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid4().hex}")
        draft.write_text(answer, encoding="utf-8")
        draft.replace(path)
        return answer

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI

        key = os.environ.get(self.endpoint.api_key_env)
        if not key and not self.endpoint.base_url:
            raise JudgeError(f"{self.endpoint.api_key_env} is not set")
        return OpenAI(
            api_key=key or "none", base_url=self.endpoint.base_url, timeout=self.timeout, max_retries=1
        )

    def _request(self, messages: Any) -> str:
        import openai

        try:
            reply = self._client.chat.completions.create(
                model=self.endpoint.model,
                messages=messages,
                max_tokens=self.endpoint.max_tokens or openai.omit,
            )
        except openai.APIStatusError as error:
            unset = error.status_code == 401 and not os.environ.get(self.endpoint.api_key_env)
            hint = f", and {self.endpoint.api_key_env} is not set" if unset else ""
            raise JudgeError(f"HTTP {error.status_code} from {self._client.base_url.host}{hint}") from None
        except openai.APIConnectionError:
            url = self._client.base_url
            raise JudgeError(f"no answer from {url.host}" + (f":{url.port}" if url.port else "")) from None
        return (reply.choices[0].message.content or "") if reply.choices else ""


def as_judge(judge: Endpoint | Judge, timeout: float, cache: Path | None) -> Judge:
    if callable(judge):
        return judge
    if not hasattr(judge, "api_key_env"):
        raise InputError("list the judges under the policy's own 'judges' key")
    return RemoteJudge(judge, timeout, cache)
