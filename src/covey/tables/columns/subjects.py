"""Which columns hold a text or a vector, and whether the table is mainly about one of them.

The counts are judgements about how people name and fill columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from covey.tables import vocabulary
from covey.tables.columns.column_sample import MOST_LEVELS, ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.notes import Because, Cause
from covey.tables.columns.people import People
from covey.tables.columns.roles import Role
from covey.tables.columns.texts.text_encoders import SentenceEncoder, WordsEncoder
from covey.tables.columns.texts.tokens import mean_words
from covey.tables.columns.vector_encoders import CoordinateEncoder, VectorEncoder, vector_columns
from covey.tables.read.column_types import Vectors
from covey.tables.read.profiling import TableProfile
from covey.tables.read.vectors import VECTOR_NAME

TEXT = Role.of(WordsEncoder)
_VECTOR = Role.of(VectorEncoder)
COORDINATE = Role.of(CoordinateEncoder)

_LOOKED_AT = 500  # different texts
_PHRASE, _SENTENCE = 2.5, 4  # words, on average
# The most measurements that a text outweighs: if its name says that it is the subject, or not.
_BESIDE_SUBJECT, _BESIDE_OTHER = 6, 2
_MOST_REPEATS = 4  # rows for each different text, on average, in a column of sentences
_CATEGORY_WEIGHT = 1 / 4  # of a measurement
_COORDINATES_PER_MEASUREMENT = 4


def vector_roles(profile: TableProfile, names: list[str], spread: bool) -> dict[str, Role]:
    """`spread` allows a vector to be spread over many columns."""
    whole = [name for name in names if isinstance(profile.types.get(name), Vectors)]
    parts = vector_columns(profile, names) if spread else []
    return dict.fromkeys(whole, _VECTOR) | dict.fromkeys(parts, COORDINATE)


def _words(column: ColumnSample) -> float:
    texts = column.words.drop_nulls().unique().sort()
    return mean_words(texts.gather_every(1 + len(texts) // _LOOKED_AT))


def is_free_text(column: ColumnSample, is_named: bool = False) -> bool:
    """Unlike a category it has many values, and unlike a name or a code several words."""
    if column.numeric or not column.filled.any():
        return False
    varied = column.n_distinct > min(MOST_LEVELS, max(2, column.filled.sum() / 2))
    if not varied:
        return False
    # Named, a column of short texts is a category only if that covers most of its rows.
    least = 1.5 if is_named and not column.mostly_common else _PHRASE
    return _words(column) >= least and not column.choice_separator


def _is_named_as(column: ColumnSample, kind: str) -> bool:
    words = vocabulary.NAMES[kind]
    return any(word in words or word.removesuffix("s") in words for word in column.name_words)


def main_text(texts: Sequence[ColumnSample]) -> ColumnSample | None:
    """Return the one with the most words. Names and addresses say nothing of a topic."""
    return max(
        (column for column in texts if not _is_named_as(column, "personal")),
        key=lambda column: (_words(column) * column.filled.mean(), column.name),
        default=None,
    )


def measurements(roles: Sequence[Role]) -> float:
    """Return how much else there is to cluster on."""
    return sum(_CATEGORY_WEIGHT if role.name in ("category", "flag") else 1 for role in roles)


def _text_outweighs(text: ColumnSample, others: float) -> bool:
    if not others:
        return True
    if text.filled.mean() < 0.5 or (_is_named_as(text, "aside") and others >= 1):
        return False
    if _is_named_as(text, "subject"):
        return others <= _BESIDE_SUBJECT
    if text.filled.sum() > _MOST_REPEATS * text.n_distinct:
        return False  # It names things, as a product's description does on invoice lines.
    return _words(text) >= _SENTENCE and others < _BESIDE_OTHER + 1


def _main_vector(profile: TableProfile, vectors: Mapping[str, Role], others: float) -> list[str]:
    """Return the column, or the columns, of the widest vector, if it outweighs all else."""
    parts = [name for name, role in vectors.items() if role is COORDINATE]
    found = [(len(parts), parts)] if parts else []
    for name in vectors:
        if isinstance(read_as := profile.types[name], Vectors):
            found.append((read_as.width, [name]))
    width, names = max(found, default=(0, list[str]()))
    outweighs = width >= _COORDINATES_PER_MEASUREMENT * others
    return names if names and (outweighs or VECTOR_NAME.search(names[0])) else []


def choose_subject(
    profile: TableProfile, vectors: Mapping[str, Role], text: ColumnSample | None, others: float
) -> list[str]:
    """Return the columns that the table is fitted on alone, if any. A vector goes before a text."""
    if vector := _main_vector(profile, vectors, others):
        return vector
    return [text.name] if text and _text_outweighs(text, others) else []


def roles_beside(
    subject: list[str],
    vectors: Mapping[str, Role],
    texts: Sequence[ColumnSample],
    main: ColumnSample | None,
) -> dict[str, Role]:
    """Return the roles of the texts and vectors. Those left out say how to bring them in."""
    roles = {}
    fitted = set(subject)
    for name in vectors.keys() - fitted:
        roles[name] = Role("vector", Because(Cause.SPARE_VECTOR))
    if main and main.name in fitted:
        roles[main.name] = TEXT
    elif main and subject:
        roles[main.name] = Role("text", Because(Cause.TEXT_NAMES_GROUPS))
    for text in texts:
        if not (text.name in roles or _is_named_as(text, "personal")):
            roles[text.name] = Role("text", Because(Cause.SPARE_TEXT))
    return roles


def fit_role(
    role: Role, column: ColumnSample, people: People, n_parts: int, text_model: str | None
) -> Encoder:
    """Return the column's encoder. A vector may be spread over `n_parts` columns."""
    if role.encoder is WordsEncoder and text_model:
        return SentenceEncoder.named(text_model, column)
    encoder = role.fit(column, people)
    if isinstance(encoder, CoordinateEncoder):
        return replace(encoder, among=n_parts)
    return encoder
