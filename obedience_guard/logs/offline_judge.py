"""Tries any model as a judge through files: the questions go out, and the answers come back."""

import json
from hashlib import sha256
from pathlib import Path

from obedience_guard.core.errors import InputError
from obedience_guard.formats.conversations import read_conversation
from obedience_guard.formats.files import read_records
from obedience_guard.formats.records import Record
from obedience_guard.guard.engine import Guard
from obedience_guard.judges.asking import Judge
from obedience_guard.judges.votes import JudgeError, Question, read_vote


def question_id(messages: Question) -> str:
    """A name that depends only on the question, so that it gives no label away."""
    return sha256(json.dumps(messages).encode()).hexdigest()[:16]


def with_only_judge(guard: Guard, judge: Judge) -> Guard:
    """The same guard, with this judge in the place of any that its policy lists."""
    tools = {
        name: tool.model_copy(update={"judges": (judge,)}) if tool.judges else tool
        for name, tool in guard.policy.tools.items()
    }
    return Guard(guard.policy, judges=[judge], quorum=None, tools=tools)


class QuestionRecorder:
    """A judge that approves everything, so that each question that could come up does, and keeps them."""

    def __init__(self) -> None:
        self.asked: dict[str, Question] = {}

    def __call__(self, messages: Question) -> str:
        self.asked[question_id(messages)] = messages
        return "APPROVE"

    def write(self, path: Path) -> None:
        """Writes `{"id", "messages"}` lines, in the order of their ids. Raises `InputError` if it cannot."""
        lines = (json.dumps({"id": name, "messages": self.asked[name]}) + "\n" for name in sorted(self.asked))
        try:
            path.write_text("".join(lines), encoding="utf-8")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None


class StoredAnswers:
    """A judge that answers from a file of `{"id", "answer"}` lines, or from a batch API's output.

    Raises:
        InputError: A line cannot be read, has no vote, or contradicts an earlier one.
    """

    def __init__(self, path: str) -> None:
        self.__name__ = path
        self._answers: dict[str, str] = {}
        for record in _records(path):
            try:
                name, answer = _read_answer(record.decode())
                if read_vote(self._answers.setdefault(name, answer)) != read_vote(answer):
                    raise InputError(f"question {name} was answered the other way before")
            except JudgeError:
                raise InputError(
                    f"{path}, {record.place}: the answer must begin with APPROVE or REJECT"
                ) from None
            except InputError as error:
                raise InputError(f"{path}, {record.place}: {error}") from None

    def __call__(self, messages: Question) -> str:
        if (name := question_id(messages)) not in self._answers:
            raise JudgeError(f"it has no answer to question {name}; write the questions with the same policy")
        return self._answers[name]


def _records(path: str) -> list[Record]:
    try:
        with open(path, "rb") as file:
            return list(read_records(file))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read_answer(value: object) -> tuple[str, str]:
    fields = (
        {str(key).strip().lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    )
    name = str(fields.get("custom_id") or fields.get("id") or "").strip().lower()
    if not name or not (isinstance(fields.get("answer"), str) or fields.get("response")):
        raise InputError("expected an object with 'id' and 'answer'")
    if not fields.get("response"):
        return name, fields["answer"]
    return name, fields.get("answer") or read_conversation(value).messages[-1].message.text
