"""The encoders of free text: by its own words, or by a sentence model that the user names."""

import os
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.people import People
from covey.tables.columns.texts.cache import EmbeddingCache
from covey.tables.columns.texts.corpus import Corpus, filled_texts
from covey.tables.columns.texts.model_files import find_model
from covey.tables.columns.texts.sentence_model import SentenceModel, load_model
from covey.tables.columns.texts.word_space import WordSpace, fit_word_space
from covey.tables.columns.vector_encoders import EmbeddingEncoder
from covey.tables.privacy import FEW_PEOPLE
from covey.tables.read.column_types import TypedBatch, Verbatim
from covey.tables.read.profiling import TableProfile
from covey.tables.read.segments import batch_rows
from covey.wording import option

_LEAST_CACHED_BYTES = 200  # Shorter texts are about as quick to embed as to look up; a judgement.


@dataclass(frozen=True)
class TextEncoder(EmbeddingEncoder):
    strip_markup: bool = True

    role = "text"
    accepts = (Verbatim,)

    @abstractmethod
    def embed_texts(self, texts: pl.Series) -> Array: ...

    def _texts(self, cells: pa.Array) -> tuple[pl.Series, Array]:
        return filled_texts(cells, self.strip_markup)

    def embed(self, batch: TypedBatch) -> Array:
        texts, which = self._texts(batch.cells[self.name])
        return np.pad(self.embed_texts(texts), ((0, 1), (0, 0)))[which]

    def is_empty(self, batch: TypedBatch) -> bool:
        return not len(self._texts(batch.cells[self.name])[0])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"strip_markup": self.strip_markup}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(super().from_json(saved), strip_markup=bool(saved["strip_markup"]))


@dataclass(frozen=True)
class WordsEncoder(TextEncoder):
    space: WordSpace | None = field(default=None, compare=False, repr=False)
    cache: EmbeddingCache | None = field(default=None, compare=False, repr=False)

    variant = "words"
    needs = "known words"

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        space = fit_word_space(Corpus.of(people, column.name))
        if space is None:
            raise InputError(
                f"Column {column.name!r} of {column.profile.table.name} is text in which no word "
                f"is used by {FEW_PEOPLE} people, so its words say nothing about groups. "
                f"A sentence model can read it: see {option('text_model')}."
            )
        encoder = cls(column.name, Verbatim, width=space.vectors.shape[1], space=space)
        return encoder.adapted(column.profile)

    def adapted(self, profile: TableProfile) -> Encoder:
        """Each table has its own cache, so that a model in long use does not fill the disk."""
        sample = profile.sample[self.name]
        long = sample.nbytes > _LEAST_CACHED_BYTES * len(sample)
        return replace(self, cache=EmbeddingCache(self.width) if long else None)

    def embed_texts(self, texts: pl.Series) -> Array:
        space = self.space
        assert space
        if self.cache is None:
            return space.embed(texts)
        return self.cache.vectors(texts.to_list(), lambda new: space.embed(pl.Series(new)))

    def unfamiliar(self, batch: TypedBatch) -> Array:
        assert self.space
        texts, which = self._texts(batch.cells[self.name])
        return np.append(self.space.unfamiliar(texts), False)[which]

    def remarks(self) -> list[Note]:
        return [notes.ComparedByWords()]

    def to_json(self) -> dict[str, Any]:
        assert self.space
        return super().to_json() | self.space.to_json()

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        encoder = super().from_json(saved)
        return replace(encoder, space=WordSpace.from_json(saved, encoder.width))


@dataclass(frozen=True)
class SentenceEncoder(TextEncoder):
    model: str = ""  # a name on the Hub, or a folder
    revision: str | None = None
    checksum: str = ""  # of all that decides the vectors
    full_configuration: bool = True  # If false, only the model's limit and first-token flag count.
    # Where this run takes the model from instead, with its revision there. It is not saved.
    copy: tuple[str, str | None] | None = None

    variant = "sentence model"
    needs = "text"

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        raise TypeError("It needs a model's name: use `named`.")

    @classmethod
    def named(cls, model: str, column: ColumnSample) -> Encoder:
        column.profile.resources.progress.stage("Fetching the sentence model")
        files = find_model(model, None, download=True)
        loaded = load_model(files)
        name = model if files.revision else os.path.abspath(model)
        encoder = cls(column.name, Verbatim, width=loaded.width, model=name)
        encoder = replace(encoder, revision=files.revision, checksum=loaded.checksum)
        return encoder.adapted(column.profile)

    def found_at(self, model: str) -> "SentenceEncoder":
        """Return the encoder with the same model from this place, which may mean a download."""
        files = find_model(model, self.revision if model == self.model else None, download=True)
        self._require_same(load_model(files, self.full_configuration), model)
        return replace(self, copy=(model, files.revision))

    def _require_same(self, loaded: SentenceModel, name: str) -> None:
        if (loaded.checksum, loaded.width) != (self.checksum, self.width):
            raise InputError(
                f"The groups were fitted with the sentence model {self._title}, "
                f"and {name} now holds another, whose vectors would mean something else."
            )

    @property
    def _title(self) -> str:
        if self.revision:
            return f"{self.model} (revision {self.revision[:8]})"
        return f"{os.path.basename(self.model)} (checksum {self.checksum[:8]})"

    @cached_property
    def _loaded(self) -> SentenceModel:
        """A saved model may come from anyone, so it starts no download by itself."""
        model, revision = self.copy or (self.model, self.revision)
        files = find_model(model, revision, download=False)
        loaded = load_model(files, self.full_configuration)
        self._require_same(loaded, model)
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_loaded"}

    def adapted(self, profile: TableProfile) -> Encoder:
        """Embed every text now, where progress can be shown. A cluster's workers do their own."""
        progress = profile.resources.progress
        model = self._loaded
        progress.stage("Embedding texts")
        progress.expect(profile.n_rows)
        if profile.resources.client:
            return self
        step = batch_rows(self.width)
        for segment in profile.table.segments:
            for batch in segment.batches([self.name]):
                for start in range(0, len(batch), step):
                    cells = batch[self.name][start : start + step]
                    texts = self._texts(cells)[0].to_list()
                    model.embed(texts, progress)
                    progress.rows(len(cells) - len(texts))
        return self

    def embed_texts(self, texts: pl.Series) -> Array:
        return self._loaded.embed(texts.to_list())

    def remarks(self) -> list[Note]:
        return [notes.EmbeddedBy(self._title)]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "model": self.model,
            "revision": self.revision,
            "checksum": self.checksum,
            "full_configuration": self.full_configuration,
        }

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        return replace(
            super().from_json(saved),
            model=str(saved["model"]),
            revision=str(saved["revision"]) if saved["revision"] else None,
            checksum=str(saved["checksum"]),
            full_configuration=bool(saved["full_configuration"]),
        )
