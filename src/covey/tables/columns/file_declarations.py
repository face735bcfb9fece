"""What a file's dictionary declares of its columns: labels, orders, missing codes and the weight.

SPSS gives every column a level of measurement whether or not anyone chose it, and Stata gives none.
So the labels themselves must often show whether their codes have an order.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from covey.tables import vocabulary
from covey.tables.columns import notes
from covey.tables.columns.column_sample import MOST_LEVELS
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.missing_codes import find_missing_codes
from covey.tables.columns.names import columns_in
from covey.tables.columns.scales import find_scale, is_non_answer
from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.table import Table
from covey.tables.read.variables import Code, Variable, code_text
from covey.tables.spec import ColumnOptions

_NUMBER = re.compile(r"\d+(?:[,. ]\d{3})*")
_FAR_CODE = re.compile(r"9+[5-9]|6{2,}|7{2,}|8{2,}")  # as surveys number their non-answers
# Judgements.
_STEPS = range(4, 12)  # of a scale that is known only by its symmetry
_MEAN_WEIGHT = (0.5, 2)  # It is scaled to 1, but a file may hold only some of the respondents.


def _wording(code: Code, label: str) -> str:
    """Return a label without its code, which Stata's numlabel puts first, as in "1. Male"."""
    return re.sub(rf"^\[?{re.escape(code_text(code))}[.:)\]] +(?=\S)", "", label.strip())


def _is_far_code(code: Code, wordings: Mapping[Code, str]) -> bool:
    """Return whether a labelled number among measurements is a code, in whatever language.

    "97 or more" is an amount, and -3 is the end of a scale if 3 has a label too.
    """
    if isinstance(code, str) or _NUMBER.search(wordings[code]):
        return False
    if code < 0:
        return -code not in wordings
    return bool(_FAR_CODE.fullmatch(code_text(code)))


def _are_bands(answers: Sequence[str]) -> bool:
    """Return whether the labels hold numbers that rise, as bands of age or income do.

    The first may be a word such as "None". A word at the end may well be "Other".
    """
    if not all(map(_NUMBER.search, answers[1:])):
        return False
    if all(re.fullmatch(r"[^\W\d]+ ?\d+", answer) for answer in answers):  # Brand 1, Brand 2
        return False
    found = filter(None, map(_NUMBER.search, answers))
    numbers = [int(re.sub(r"\D", "", match[0])) for match in found]
    return numbers == sorted(numbers) and len(set(numbers)) > 1


def _are_mirrored(answers: Sequence[str]) -> bool:
    """Return whether the ends are alike, and each is like its neighbour, in any language.

    So it is with "very bad, bad, fair, good, very good".
    """
    if len(answers) not in _STEPS:
        return False
    words = [set(re.findall(r"\w+", answer.casefold())) for answer in answers]
    common = set.intersection(*words)
    pairs = [(0, 1), (-1, -2), (0, -1)]
    return all((words[one] & words[other]) - common for one, other in pairs)


def _steps(variable: Variable, answers: Mapping[Code, str]) -> list[Code]:
    """Return the codes that are steps on a scale, or none if they have no order."""
    codes = list(answers)
    if not 2 < len(codes) <= MOST_LEVELS:
        return []
    if not isinstance(codes[0], str):
        # Every labelled code is taken to be in use.
        apart = find_missing_codes(np.array(codes, float), np.full(len(codes), len(codes)))
        codes = [code for code in codes if code not in apart]
    wordings = [answers[code] for code in codes]
    if variable.measure in ("ordinal", "scale") or _are_bands(wordings) or _are_mirrored(wordings):
        return codes
    if scale := find_scale(wordings):
        # "Not sure" may be the middle of a scale, and yet have the last code.
        strengths = [scale[1][text] for text in wordings]
        if strengths in (sorted(strengths), sorted(strengths, reverse=True)):
            return codes
    return []


def _declaration(variable: Variable, as_labels: bool) -> Declaration:
    labels = variable.value_labels
    wordings = {code: _wording(code, label) for code, label in labels.items()}
    missing = [
        code
        for code, text in wordings.items()
        if is_non_answer(text) or (not as_labels and _is_far_code(code, wordings))
    ]
    answers = {code: text for code, text in wordings.items() if code not in missing}
    order = tuple(text.strip() for text in variable.order if not is_non_answer(text))
    measure = variable.measure
    if as_labels and labels:
        order = tuple(labels[code].strip() for code in _steps(variable, answers))
    elif len(answers) > 1:  # Numbers with labels at their ends are a scale.
        measure = "ordinal"
    return Declaration(
        order=order if 2 < len(order) <= MOST_LEVELS else (),
        missing_codes=tuple(code for code in missing if not isinstance(code, str)) or None,
        label=variable.label,
        value_labels=labels or None,
        measure=measure,
    )


def _joined(one: Declaration, other: Declaration) -> Declaration:
    """Return what two files declare together. An order must be the same in both."""
    codes = dict.fromkeys([*(one.missing_codes or ()), *(other.missing_codes or ())])
    order = one.order if one.order == other.order else ()
    return replace(one.over(other), order=order, missing_codes=tuple(codes) or None)


def file_declarations(table: Table) -> dict[str, Declaration]:
    """Return what the table's files declare of each column that their dictionaries describe."""
    types = dict(zip(table.schema.names, table.schema.types, strict=True))
    declared: dict[str, Declaration] = {}
    for name, variable in itertools.chain(*(file.variables.items() for file in table.files)):
        if name in types:
            own = _declaration(variable, is_text(types[name]))
            declared[name] = _joined(declared[name], own) if name in declared else own
    return declared


def _looks_like_weight(table: Table, name: str, variable: Variable) -> bool:
    """Return whether its name, any label and its values are all those of a survey's weight."""
    weight_name = re.compile(vocabulary.PATTERNS["weight"], re.IGNORECASE)
    if not (weight_name.fullmatch(name) and is_numeric(table.schema.field(name).type)):
        return False
    if variable.label and not any(map(weight_name.fullmatch, re.findall(r"\w+", variable.label))):
        return False
    values = np.concatenate([pl.Series(batch[name]).to_numpy() for batch in table.batches([name])])
    values = values[np.isfinite(values)]
    if not (values % 1).any() or values.min() < 0:
        return False
    return bool(_MEAN_WEIGHT[0] < values.mean() < _MEAN_WEIGHT[1])


def file_weight(
    table: Table, options: ColumnOptions, declared: Mapping[str, Declaration]
) -> notes.FileWeight | None:
    """Return the column that the file weights its rows by, unless the user has another use for it.

    Few files name theirs. In a survey, where most columns have labelled answers, it is otherwise
    the one column that looks like a weight. `declared` is what the user declares.
    """
    variables = table.files[0].variables
    if options.row_weight or table.format != "statistical":
        return None
    names = [name for name, variable in variables.items() if variable.is_weight]
    is_named = bool(names)
    is_survey = 2 * sum(bool(each.value_labels) for each in variables.values()) > len(variables)
    if is_survey and not is_named:
        names = [name for name, each in variables.items() if _looks_like_weight(table, name, each)]
    if len(names) != 1:
        return None
    (name,) = names
    own = declared.get(name, Declaration())
    has_use = name in [*options.columns, *options.weights] or own.role or own.use or own.weight
    if has_use or name in columns_in(table, [*options.ignore, *options.compare]):
        return None
    return notes.FileWeight(name, is_named)
