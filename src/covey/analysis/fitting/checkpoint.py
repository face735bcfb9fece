"""What a long fit has learnt so far, on disk, so that the same command resumes after a kill."""

import contextlib
import json

import numpy as np

from covey.io.folder import OutputFolder
from covey.progress import Iteration, Progress

_NAME = ".covey-checkpoint{}.json"


class Checkpoint(Progress):
    """Passes news on, and keeps each iteration. Another `job`'s, or a damaged one, is ignored."""

    wants_iterations = True

    def __init__(self, folder: OutputFolder, job: str, progress: Progress, part: str = "") -> None:
        """A run of several fits keeps a file for each `part`."""
        self._name = _NAME.format(part)
        self._folder, self._job, self._progress = folder, job, progress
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


def remove_checkpoint(folder: OutputFolder) -> None:
    for path in list(folder.path.glob(_NAME.format("*"))):
        path.unlink(missing_ok=True)
