"""Regular expressions in rules."""

import re
from typing import Annotated

from pydantic import AfterValidator, StringConstraints


def check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


Pattern = Annotated[
    str, StringConstraints(min_length=1, max_length=1000), AfterValidator(check_pattern)
]
