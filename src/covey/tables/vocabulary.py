"""The lists of words in vocabulary.toml, which says what each may be used for."""

import tomllib
from importlib import resources

_LISTS = tomllib.loads(resources.files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))

NAMES = {key: frozenset(words) for key, words in _LISTS["names"].items()}
CELLS = {key: frozenset(words) for key, words in _LISTS["cells"].items()}
# Each is one regular expression that matches any entry. Both Python and Polars can read it.
PATTERNS = {key: f"(?:{'|'.join(entries)})" for key, entries in _LISTS["patterns"].items()}
STRENGTHS = {float(key): "|".join(entries) for key, entries in _LISTS["strengths"].items()}
OPPOSITES: dict[str, str] = _LISTS["opposites"]
ABBREVIATIONS: dict[str, str] = _LISTS["abbreviations"]
EVENTS: dict[str, list[str]] = _LISTS["events"]
ADJECTIVES: dict[str, list[str]] = _LISTS["adjectives"]
SCALES: dict[str, list[str]] = _LISTS["scales"]
MULTIPLIERS: dict[str, float] = _LISTS["multipliers"]
UNITS: dict[str, dict[str, float]] = _LISTS["units"]
CURRENCY_SIGNS: dict[str, str] = _LISTS["currency_signs"]
CYCLES: dict[str, list[str]] = _LISTS["cycles"]
CALENDAR: dict[str, list[int]] = _LISTS["calendar"]
