"""From format 2, which covey 0.2.0 wrote, to format 3.

Format 2 kept the options by stage and each edit in words, and many of its keys were optional.
"""

import math
import re
import shlex
from collections.abc import Callable
from itertools import pairwise, takewhile
from typing import Any

from covey.tables.option_values import file_name
from covey.tables.store.migrations.name_claims import claims_in_names

# The flags that a model without a record of its options may have in its command. Only those that
# bear on a description are listed, since the saved preparation has the rest.
_SINGLE_FLAGS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "-k": ("k", int),
    "--k-max": ("k_max", int),
    "--method": ("method", str),
    "--metric": ("metric", str),
    "--seed": ("seed", int),
    "--separator": ("separator", lambda text: "\t" if text == "tab" else text),
    "--encoding": ("encoding", str),
    "--decimal": ("decimal", str),
    "--sheet": ("sheet", str),
}
_REPEATED_FLAGS = {"--columns": "columns", "--ignore": "ignore", "--compare": "compare"}
_PARAMETER_FLAGS = {"--bandwidth": ("bandwidth", float), "--kernel": ("kernel", str)}
_SWITCHES = {
    "--no-scale": ("scale", False),
    "--header": ("header", True),
    "--no-header": ("header", False),
    "--show-rows": ("show_rows", True),
}
# Format 2 read no suffix such as K or kg, and read labels in the place of codes that all had one.
_SPELLING: dict[str, Any] = {
    "limits": True,
    "suffixes": False,
    "unit": None,
    "codes": False,
    "missing_words": [],
}

# The automatic answer named some variants of methods that `--method` does not take.
_REGISTERED_AS = {
    "joined mixture": "gaussian-mixture",
    "tied mixture": "agglomerative",
    "bounded k-means": "k-means",
}


def _options_in(words: list[str]) -> dict[str, Any]:
    options: dict[str, Any] = dict(_SWITCHES[word] for word in words if word in _SWITCHES)
    for flag, text in pairwise(words):
        if flag in _SINGLE_FLAGS:
            name, convert = _SINGLE_FLAGS[flag]
            options[name] = convert(text)
        elif flag in _REPEATED_FLAGS:
            options.setdefault(_REPEATED_FLAGS[flag], []).append(text)
        elif flag in _PARAMETER_FLAGS:
            name, convert = _PARAMETER_FLAGS[flag]
            options.setdefault("parameters", {})[name] = convert(text)
    return options


def _from_command(command: str) -> dict[str, Any]:
    """Return the inputs and the options. A command that a person rewrote says nothing."""
    try:
        words = shlex.split(command)[2:]
        later_inputs = takewhile(lambda word: not word.startswith("-"), words[1:])
        return {"inputs": [*words[:1], *later_inputs], "options": _options_in(words)}
    except ValueError:
        return {"inputs": ["FILE"], "options": {}}


def _from_stages(saved: Any) -> dict[str, Any]:
    """Return the inputs and the options."""
    options = {**saved["reading"], **saved["preparing"], **saved["method"]}
    options["method"] = options.pop("name", None)
    options["title"] = saved["title"]
    options["show_rows"] = saved["show_rows"]
    if saved.get("compared"):
        options["k"] = saved["compared"]
    return {"inputs": saved["inputs"], "options": options}


def _edit(words: str) -> dict[str, Any]:
    """Read "merged groups 1, 2 and 4" or "split group 0 into 3"."""
    numbers = [int(digits) for digits in re.findall(r"\d+", words)]
    if words.startswith("split"):
        group, parts = numbers
        return {"split": group, "into": parts}
    return {"merged": numbers}


def _mean_size(saved: dict[str, Any], feature: int) -> float:
    """Estimate the mean absolute value of a fitted feature from its mean and its deviation."""
    mean = saved["baseline"]["means"][feature]
    deviation = saved["baseline"]["scaled_sds"][feature]
    if scaling := saved["preparation"]["scaling"]:
        if scaling[feature]["offset"] is not None:  # Only amounts were logged, and keep one sign.
            return abs(mean)
        deviation *= scaling[feature]["scale"]
    # Around a mean of 0, this is the mean absolute value of a normal distribution.
    return math.hypot(mean, math.sqrt(2 / math.pi) * deviation)


def _with_magnitudes(saved: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the columns of a model that began in format 1, with the size of each number.

    Format 1 read a workbook's 16% as 0.16. Given the size, an encoder brings 16 back to that.
    """
    columns = []
    feature = 0
    for column in saved["preparation"]["columns"]:
        if column["role"] == "number" and column["kind"] == "number":
            column = {**column, "magnitude": _mean_size(saved, feature)}
        columns.append(column)
        feature += len(column["levels"]) if column["role"] == "category" else 1
    return columns


def _preparation(saved: dict[str, Any]) -> dict[str, Any]:
    preparation: dict[str, Any] = {"roll_up": None, "transposed": False, **saved["preparation"]}
    began_in_format_1 = not preparation.pop("as_shown")
    columns = preparation["columns"]
    if began_in_format_1:
        try:
            columns = _with_magnitudes(saved)
        except IndexError:
            raise ValueError("its scaling or baseline does not match its columns") from None
    # Format 1 took a limit of detection for a missing value.
    spelling = {**_SPELLING, "limits": not began_in_format_1}
    preparation["columns"] = [column | spelling for column in columns]
    preparation["formulas"] = {"derived": [], "where": None}
    preparation["found_weights"] = {}
    if roll_up := preparation["roll_up"]:
        roll_up |= {"formulas": [], "refunds": None, "counts_rows": True, "skips_strays": False}
        roll_up["pivots"] = []
        for column in roll_up["columns"]:
            if column["encoder"]:
                column["encoder"] = column["encoder"] | _SPELLING
                _complete_encoder(column["encoder"])
            if column["summary"] == "sum":
                column["summary"] = "sum and mean"
    return preparation


def _complete_encoder(saved: dict[str, Any]) -> None:
    """Encoders gained these settings over time. One that lacks them works as it did then."""
    if saved["role"] in ("category", "set"):
        saved["repeated"] = {}
    if saved["role"] != "text":
        return
    saved.setdefault("strip_markup", False)
    if saved["variant"] == "words":
        saved.setdefault("longest_piece", 7)
    else:
        saved.setdefault("full_configuration", False)


def _with_whole_climbs(model: Any) -> None:
    """In format 2, a new row climbed all the way to its mode. Edited models hold other models."""
    if isinstance(model, dict) and model.get("kind") == "modes":
        model["stops_inside"] = False
    elif isinstance(model, dict | list):
        for part in model.values() if isinstance(model, dict) else model:
            _with_whole_climbs(part)


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    _with_whole_climbs(saved["clusters"])
    for column in saved["preparation"]["columns"]:
        _complete_encoder(column)
    saved = {"trained_rows": None, "merged_singles": 0, **saved}
    for key in ("notes", "unnamed", "lineage"):
        saved.setdefault(key, [])
    if saved.get("options"):
        saved |= _from_stages(saved["options"])
    else:
        saved |= _from_command(str(saved["command"]))
    for path in map(str, saved["inputs"]):  # A report shows the command, but no folder.
        short = shlex.quote(file_name(path))
        saved["command"] = str(saved["command"]).replace(f" {shlex.quote(path)}", f" {short}", 1)
    saved["method"] = _REGISTERED_AS.get(saved["method"], saved["method"])
    saved["history"] = [_edit(str(words)) for words in saved.get("history", ())]
    saved["preparation"] = _preparation(saved)
    saved["claims"] = claims_in_names(saved)
    unknown = [0] * len(saved["baseline"]["means"])
    singles = [int(size == 1) for size in saved["baseline"]["sizes"]]
    saved["baseline"] = {"kurtoses": unknown, "singles": singles, **saved["baseline"]}
    return saved
