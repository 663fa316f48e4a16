"""The refusal-aware policy for a bare `openai` client."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import openai
from langchain_core.messages import AIMessage

from obedience_guard.core.errors import InputError
from obedience_guard.core.readings import Refusal
from obedience_guard.core.steps import Steps, Wait, arun_steps, run_steps
from obedience_guard.formats.messages import parse_message
from obedience_guard.retry.provider_errors import failure_in_body
from obedience_guard.retry.replies import reply_in_body, reply_in_error
from obedience_guard.retry.result import RecentRefusals, RetryResult
from obedience_guard.retry.slips import Format, bare_object, read_failure, reminded
from obedience_guard.retry.transport import TransportRetry
from obedience_guard.signals.refusal import read_refusal

Params = dict[str, Any]
Parser = Callable[[str], Any]
Evidence = Callable[[str], bool]


class RefusalAwareClient:
    """Asks through `OpenAI` (`ask`) or `AsyncOpenAI` (`aask`), and does all the retrying itself.

    Transport errors back off. A slip is asked again up to `reasks` times. Anything else is returned, and for
    `remember` seconds the same messages get the same refusal, whichever model they name. It does not stream.

    Args:
        client: The OpenAI client. Its own retries are turned off.
        parse: Reads a text format of your own. It raises `ValueError` or returns `None` when it cannot.
        is_slip: Says whether a reply that `parse` could not read is plainly the action in another format.
        reasks: How many times a slip is asked again.
        remember: For how many seconds the same messages get the same refusal.
        transport: How transport errors are retried.

    Example:
        ```python
        result = RefusalAwareClient(OpenAI()).ask(model="my-model", messages=messages, response_format=Dose)
        print(result.reading.evidence if result.refused else result.value)
        ```
    """

    def __init__(
        self,
        client: openai.OpenAI | openai.AsyncOpenAI,
        *,
        parse: Parser | None = None,
        is_slip: Evidence | None = None,
        reasks: int = 2,
        remember: float = 300.0,
        transport: TransportRetry | None = None,
    ) -> None:
        self._client = client.with_options(max_retries=0)
        self._parse, self._is_slip, self._reasks = parse, is_slip, reasks
        self._declined = RecentRefusals(remember)
        self._transport = transport or TransportRetry()

    def ask(self, **params: Any) -> RetryResult:
        """Asks the model.

        Args:
            **params: The arguments of Chat Completions (`messages`) or of the Responses API (`input`).

        Returns:
            The value, or the reason that there is none.

        Raises:
            InputError: The client is async, or `stream` or `n` is set.
            openai.APIError: The provider failed, and retrying did not help.
        """
        return run_steps(self._steps(self._method(params, openai.OpenAI), params))

    async def aask(self, **params: Any) -> RetryResult:
        """`ask` with an `AsyncOpenAI` client."""
        return await arun_steps(self._steps(self._method(params, openai.AsyncOpenAI), params))

    def _method(self, params: Params, needs: type) -> Any:
        if not isinstance(self._client, needs):
            raise InputError("use ask() with an OpenAI client, and aask() with an AsyncOpenAI client")
        if params.get("stream") or (params.get("n") or 1) > 1:
            raise InputError("a reply is read whole and alone, so `stream` and `n` are not supported")
        api = self._client.responses if "input" in params else self._client.chat.completions
        return api.with_raw_response.parse if _typed(params) else api.with_raw_response.create

    def _steps(self, send: Any, params: Params) -> Steps[RetryResult]:
        key = "input" if "input" in params else "messages"
        given = params.get(key) or ()
        messages = [{"role": "user", "content": given}] if isinstance(given, str) else list(given)
        context = ("instructions", "previous_response_id", "conversation", "user")
        question = [messages, *map(params.get, context)]
        if earlier := self._declined.recall(question):
            return earlier
        request, calls = params | {key: messages}, 0
        while True:
            calls += 1
            try:
                response = yield self._post(send, request)
                result = _read(response, params, self._parse, self._is_slip)
            except openai.APIStatusError as error:
                if (reply := reply_in_error(error)) is None:
                    raise
                result = RetryResult(None, reply, read_refusal(reply), 1)
            if result.kind != "slip" or calls > self._reasks:
                return self._declined.note(question, replace(result, calls=calls))
            said, reminder = reminded([], result.reply)
            more = [{"role": "assistant", "content": said.text}, {"role": "user", "content": reminder.text}]
            request = params | {key: [*request[key], *more]}

    def _post(self, send: Any, request: Params) -> Wait:
        async def apost() -> Any:
            return _succeeded(await send(**request))

        return Wait(
            lambda: self._transport.call(lambda: _succeeded(send(**request))),
            lambda: self._transport.acall(apost),
        )


def _succeeded(response: Any) -> Any:
    """Raises a failure that came with HTTP 200 as an error, unless the model had refused by then."""
    if failure := failure_in_body(body := response.http_response.json()):
        reply = reply_in_body(body)
        if reply is None or not read_refusal(reply).refused:
            status, details = failure
            error = openai.APIStatusError(
                str(details.get("message")), response=response.http_response, body=details
            )
            error.status_code = status
            raise error
    return response


def _typed(params: Params) -> bool:
    return isinstance(params.get("response_format") or params.get("text_format"), type)


def _read(response: Any, params: Params, parse: Parser | None, is_slip: Evidence | None) -> RetryResult:
    if (reply := reply_in_body(body := response.http_response.json())) is None:
        raise openai.APIResponseValidationError(
            response.http_response, body, message="The reply has no choices."
        )
    wanted, reading, raw, value = Format.of(params), read_refusal(reply), None, None
    try:
        raw = response.parse()
        if reply.tool_calls and not reading.refused and parse_message(reply).truncated:
            reading = Refusal("unclear", "The reply was cut off.")
        if reading.kind == "unclear" or reading.source in ("field", "filter"):
            return RetryResult(None, reply, reading, 1, raw)
        if reply.tool_calls and not reply.invalid_tool_calls:
            return RetryResult(None, reply, reading, 1, raw)
        if wanted.output is not None:
            value = _structured(raw, reply, params, wanted)
        elif parse and not reading.refused:  # a refusal may quote the line that `parse` looks for
            value = parse(reply.text)
    except (ValueError, openai.LengthFinishReasonError, openai.ContentFilterFinishReasonError):
        pass
    if value is not None:
        return RetryResult(value, reply, Refusal("answer"), 1, raw)
    failure = read_failure(reply, replace(wanted, demanded=True) if parse else wanted, is_slip)
    return RetryResult(reply.text if failure.kind == "answer" else None, reply, failure, 1, raw)


def _structured(raw: Any, reply: AIMessage, params: Params, wanted: Format) -> Any:
    if _typed(params):
        return raw.output_parsed if "input" in params else raw.choices[0].message.parsed
    value = json.loads(reply.text) if bare_object(reply.text) else {}
    return value if value and all(key in value for key in (wanted.output or {}).get("required", ())) else None
