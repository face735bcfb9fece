"""The contract that every method keeps. docs/architecture.md says how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from covey.engine.arrays import Array
from covey.engine.methods.model import Model
from covey.engine.methods.options import NO_CONTEXT, FitContext, FitOptions
from covey.engine.methods.registry import METHODS
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.notes import Note

if TYPE_CHECKING:
    from covey.engine.methods.candidates import Candidate, Search

ModelType = TypeVar("ModelType", bound=Model, covariant=True)


@dataclass(frozen=True)
class Fit(Generic[ModelType]):
    """What fitting any method gives. A method that has more to report returns a subclass."""

    model: ModelType
    trained_rows: int  # fewer than all if the model comes from a sample
    labels: Array | None = None  # of all rows, where they came with the fit
    notes: tuple[Note, ...] = ()  # for the summary and the report

    def trimmed(self) -> Self:
        """Return the fit without the labels and samples that only its first reader needs."""
        return replace(self, labels=None)


@dataclass(frozen=True, kw_only=True)
class EMFit(Fit[ModelType]):
    """A fit by expectation-maximisation."""

    iterations: int
    converged: bool
    losses: tuple[float, ...]  # before each iteration


FitType = TypeVar("FitType", bound=Fit[Model])


@dataclass(frozen=True)
class Snapshot:
    """One moment of a fit, to be drawn in the rows' own columns."""

    title: str
    labels: Array  # (n,) of the rows that are drawn; -1 for grey
    centres: Array  # (m, d) of clusters, or of windows
    centre_labels: Array  # (m,) for their colours
    trails: Array | None = None  # (steps, m, d) where they have been, up to now
    covariances: Array | None = None  # (m, d, d) or (m, d)
    window: float | None = None  # the radius, if the centres are those of windows


class Method(ABC, Generic[FitType]):
    """A way to cluster, with all its parameters: a frozen dataclass that can fit any source."""

    model_type: ClassVar[type[Model]]  # what reads its saved models

    @classmethod
    @abstractmethod
    def from_options(
        cls, options: FitOptions, source: Source, context: FitContext
    ) -> "Method[Any]":
        """Return the method as `covey cluster` runs it. If it takes k, the options have one."""

    @abstractmethod
    def fit(self, source: Source, progress: Progress = SILENT) -> FitType: ...

    @classmethod
    def candidates(cls, search: "Search") -> Iterable["Candidate"]:
        """Return quick groupings, from coarse to fine, if it is registered with an `ensemble`."""
        return ()

    def from_plain_start(self, source: MemorySource, seeding: str) -> "Method[Any]":
        """Return the method as a textbook runs it, with no search that would hide its steps."""
        return self

    def snapshots(self, source: MemorySource, fit: FitType, rows: Array) -> list[Snapshot]:
        """Return the steps by which `fit` came about, drawn with these rows of the source."""
        able = ", ".join(
            entry.estimator.rpartition(":")[2] for entry in METHODS.values() if entry.shows_steps
        )
        raise InputError(f"Steps are drawn only of {able}.")


def make_method(
    options: FitOptions, source: Source, context: FitContext = NO_CONTEXT
) -> Method[Fit[Model]]:
    return options.registration.method_type().from_options(options, source, context)


def require_enough_rows(rows: int, k: int, name: str = "clusters") -> None:
    if k > rows:
        raise InputError(
            f"There are more {name} than rows: n_samples={rows} should be >= n_{name}={k}."
        )
