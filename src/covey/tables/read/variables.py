"""What a file's dictionary says of its columns, beside their names and types."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from covey.wording import number_text

Code = float | str
Measure = Literal["nominal", "ordinal", "scale"]  # SPSS's levels of measurement


@dataclass(frozen=True)
class Variable:
    """One column's entry in the dictionary."""

    label: str | None = None  # such as the wording of a question
    value_labels: Mapping[Code, str] = field(default_factory=dict)  # in the order of the codes
    order: tuple[str, ...] = ()  # of ordered categories, which have no codes
    measure: Measure | None = None
    is_weight: bool = False  # whether the file weights its rows by it


def code_text(code: Code) -> str:
    return code if isinstance(code, str) else number_text(code)
