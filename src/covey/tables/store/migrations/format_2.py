"""From format 2, which covey 0.2.0 wrote, to format 3.

Format 2 kept the options by stage and each edit in words, and many of its keys were optional.
"""

import re
import shlex
from collections.abc import Callable
from itertools import pairwise, takewhile
from typing import Any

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


def migrated(saved: dict[str, Any]) -> dict[str, Any]:
    saved = {"trained_rows": None, "merged_singles": 0, **saved}
    for key in ("notes", "unnamed", "lineage"):
        saved.setdefault(key, [])
    if saved.get("options"):
        saved |= _from_stages(saved["options"])
    else:
        saved |= _from_command(str(saved["command"]))
    saved["history"] = [_edit(str(words)) for words in saved.get("history", ())]
    saved["preparation"] = {"roll_up": None, **saved["preparation"]}
    unknown = [0] * len(saved["baseline"]["means"])
    saved["baseline"] = {"kurtoses": unknown, **saved["baseline"]}
    return saved
