"""The base of everything that users write in YAML."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Settings(BaseModel):
    """Frozen, with unknown keys refused. Keys may be in any letter case; an empty value is the default."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        tidy = {str(key).strip().lower(): value for key, value in data.items()}
        if len(tidy) < len(data):
            raise ValueError("a key is set twice, in different letter case")
        return {key: value for key, value in tidy.items() if value is not None or key not in cls.model_fields}
