"""What a long fit has learnt so far, on disk, so that the same command resumes after a kill."""

import contextlib
import hashlib
import json
from dataclasses import replace

import numpy as np

from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.progress import Iteration, Progress
from covey.tables.columns.plan import Plan
from covey.tables.model.fitting import Job, Watcher
from covey.tables.model.prepared_rows import context_for_table
from covey.tables.store.folder import OutputFolder

_NAME = ".covey-checkpoint{}.json"


class Checkpoint(Progress):
    """Progress that saves each iteration. A damaged file, or another `job`'s, is ignored."""

    wants_iterations = True

    def __init__(self, folder: OutputFolder, job: str, progress: Progress, part: str = "") -> None:
        """A run of several fits keeps a file for each `part`."""
        self._name = _NAME.format(part)
        self._folder = folder
        self._job = job
        self._progress = progress
        self.resume: Iteration | None = None
        with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            saved = json.loads((folder.path / self._name).read_bytes())
            if saved["job"] == job:
                self.resume = Iteration(np.array(saved["centres"], float), 0.0, saved["last"])

    def stage(self, name: str) -> None:
        self._progress.stage(name)

    def iteration(self, iteration: Iteration) -> None:
        state = {"job": self._job, "centres": iteration.centres.tolist(), "last": iteration.last}
        self._folder.write_now(self._name, json.dumps(state).encode())
        self._progress.iteration(iteration)


def _fingerprint(plan: Plan, options: FitOptions) -> str:
    """Return a digest that changes with anything that would change the fit."""
    table = plan.profile.table
    versions = [file.location.version() for file in table.files if table.format != "frame"]
    rows = (plan.profile.n_rows, plan.row_weight)
    job = (options, plan.preparation.to_json(), rows, table.options, versions)
    return hashlib.sha256(repr(job).encode()).hexdigest()


def checkpoint_watcher(job: Job, folder: OutputFolder | None) -> Watcher:
    """A fit that streams keeps a checkpoint in `folder`, and resumes from it."""
    plan = job.plan
    progress = plan.profile.resources.progress
    context = context_for_table(plan)
    is_streamed = not job.source.in_memory
    is_range = bool(job.spec.groups.k_range)

    def watch(options: FitOptions) -> tuple[FitContext, Progress]:
        if not (folder and is_streamed):
            return context, progress
        part = f"-{options.k}" if is_range else ""
        checkpoint = Checkpoint(folder, _fingerprint(plan, options), progress, part)
        return replace(context, resume=checkpoint.resume), checkpoint

    return watch


def remove_checkpoint(folder: OutputFolder) -> None:
    for path in list(folder.path.glob(_NAME.format("*"))):
        path.unlink(missing_ok=True)
