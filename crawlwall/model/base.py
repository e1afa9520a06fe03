"""What all rule data has in common."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import InitErrorDetails

Name = Annotated[str, StringConstraints(pattern=r"^[\w][\w.:-]*$", max_length=100)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


def refuse(faults: Iterable[tuple[tuple[str | int, ...], str]]) -> None:
    """In a validator: report each cause, if there are any, at its own place below the value."""
    errors = [
        InitErrorDetails(type="value_error", loc=place, input="", ctx={"error": cause})
        for place, cause in faults
    ]
    if errors:
        raise ValidationError.from_exception_data("rules", errors)


class Data(BaseModel):
    """Immutable, and a misspelt key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_default(cls, data: Any) -> Any:
        """As in `filters:` with every filter commented out, or a NULL column."""
        if isinstance(data, dict):
            return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}
        return data


class Entry(Data):
    """A named item in one of a rule set's lists."""

    name: Name
    note: Note | None = None
    enabled: bool = True
