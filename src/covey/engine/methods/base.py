"""The contract that every method keeps. docs/architecture.md says how to add one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from covey.engine.arrays import Array
from covey.engine.methods.model import Model
from covey.engine.methods.options import FitOptions
from covey.engine.methods.partition import Partition
from covey.engine.methods.registry import METHODS
from covey.engine.progress import SILENT, Iteration, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.errors import InputError
from covey.notes import Note

ModelType = TypeVar("ModelType", bound=Model, covariant=True)


@dataclass(frozen=True)
class Fit(Generic[ModelType]):
    """What fitting any method gives. Only the first two fields are required of it."""

    model: ModelType
    trained_rows: int  # fewer than all if the model comes from a sample
    iterations: int = 0
    converged: bool = True
    labels: Array | None = None  # of all rows, where they came with the fit
    partition: Partition | None = None  # of methods that add up distances to centres
    losses: tuple[float, ...] = ()  # before each iteration
    history: tuple[Iteration, ...] = ()  # if it was asked for
    sample: Source | None = None  # what was trained on, if the fit can be continued from that
    runner_up: int | None = None  # of methods that find k: another that is well supported
    notes: tuple[Note, ...] = ()  # for the summary and the report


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


class Method(ABC):
    """A way to cluster, with all its parameters: a frozen dataclass that can fit any source."""

    model_type: ClassVar[type[Model]]  # what reads its saved models

    @classmethod
    @abstractmethod
    def from_options(cls, options: FitOptions, source: Source) -> "Method":
        """As `covey cluster` runs it on these rows. If the method takes k, the options have one."""

    @abstractmethod
    def fit(self, source: Source, progress: Progress = SILENT) -> Fit[Model]: ...

    def from_plain_start(self, source: MemorySource, seeding: str) -> "Method":
        """The method as a textbook runs it, with no search for a good start to hide its steps."""
        return self

    def snapshots(self, source: MemorySource, fit: Fit[Model], rows: Array) -> list[Snapshot]:
        """How `fit` came about on the source, with these of its rows drawn."""
        able = ", ".join(
            entry.estimator.rpartition(":")[2] for entry in METHODS.values() if entry.shows_steps
        )
        raise InputError(f"Steps are drawn only of {able}.")


def make_method(options: FitOptions, source: Source) -> Method:
    return options.registration.method_type().from_options(options, source)


def require_enough_rows(rows: int, k: int, name: str = "clusters") -> None:
    if k > rows:
        raise InputError(
            f"There are more {name} than rows: n_samples={rows} should be >= n_{name}={k}."
        )
