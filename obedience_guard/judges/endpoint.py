"""A judge behind the OpenAI API, and the cache of its answers."""

import json
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pydantic import Field

from obedience_guard.core.settings import Settings
from obedience_guard.judges.votes import JudgeError, Question, read_vote

if TYPE_CHECKING:
    from openai import OpenAI

CACHE_VERSION = 1
_log = logging.getLogger("obedience_guard")


class Endpoint(Settings):
    """A model on an OpenAI-compatible endpoint.

    Attributes:
        model: The model's name there.
        base_url: The endpoint. OpenAI's own unless set.
        api_key_env: The environment variable that holds the key. The key itself is never stored.
        max_tokens: A cap on the length of an answer.
    """

    model: str
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    max_tokens: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class EndpointJudge:
    """Asks an endpoint. With `cache`, each readable answer is kept in that folder and paid for once."""

    endpoint: Endpoint
    timeout: float
    cache: Path | None = None

    def __str__(self) -> str:
        return self.endpoint.model

    def __call__(self, messages: Question) -> str:
        if self.cache is None:
            return self._request(messages)
        question = json.dumps([CACHE_VERSION, self.endpoint.model, self.endpoint.base_url, messages])
        path = self.cache / f"v{CACHE_VERSION}-{sha256(question.encode()).hexdigest()}.txt"
        with suppress(OSError, ValueError, JudgeError):  # a missing or damaged entry is asked for again
            read_vote(answer := path.read_text(encoding="utf-8"))
            return answer
        read_vote(answer := self._request(messages))
        try:
            self.cache.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{uuid4().hex}")
            draft.write_text(answer, encoding="utf-8", errors="replace")
            draft.replace(path)
        except OSError as error:
            _log.warning("A judge's answer could not be kept in %s: %s", self.cache, error.strerror)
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

    def _request(self, messages: Question) -> str:
        import openai

        try:
            reply = self._complete(messages)
        except openai.APIStatusError as error:
            unset = error.status_code == 401 and not os.environ.get(self.endpoint.api_key_env)
            hint = f", and {self.endpoint.api_key_env} is not set" if unset else ""
            raise JudgeError(f"HTTP {error.status_code} from {self._client.base_url.host}{hint}") from None
        except openai.APIConnectionError:
            url = self._client.base_url
            raise JudgeError(f"no answer from {url.host}" + (f":{url.port}" if url.port else "")) from None
        if getattr(reply, "error", None):  # some gateways send an error with HTTP 200
            raise JudgeError(f"an error from {self._client.base_url.host}")
        return (reply.choices[0].message.content or "") if reply.choices else ""

    def _complete(self, messages: Any) -> Any:
        """OpenAI's reasoning models reject `max_tokens`, and some other servers reject its successor."""
        import openai

        create, model, most = (
            self._client.chat.completions.create,
            self.endpoint.model,
            self.endpoint.max_tokens,
        )
        try:
            return create(model=model, messages=messages, max_completion_tokens=most or openai.omit)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if not most or "max_completion_tokens" not in str(error):
                raise
            return create(model=model, messages=messages, max_tokens=most)
