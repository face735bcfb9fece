"""What a long fit has learnt so far, on disk, so that the same command resumes after a kill."""

import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from covey.algorithms.lloyd import Iteration
from covey.analysis.scaling import Scaling
from covey.tables.folder import OutputFolder

_NAME = ".covey-checkpoint.json"


class Checkpoint:
    """Without a folder nothing is kept. One for another `job`, or a damaged one, is ignored."""

    def __init__(self, folder: OutputFolder | None, job: str, dtype: np.dtype[Any]) -> None:
        self._folder, self._job = folder, job
        self.scaling: Scaling | None = None
        self.iteration: Iteration | None = None
        with contextlib.suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            saved = json.loads(Path(folder.path, _NAME).read_bytes()) if folder else {}
            if saved["job"] == job:
                if saved["scaling"]:
                    self.scaling = Scaling(*np.array(saved["scaling"], dtype))
                if saved["centres"]:
                    self.iteration = Iteration(
                        np.array(saved["centres"], float), 0.0, saved["last"]
                    )

    def save(self) -> None:
        if self._folder is None:
            return
        scaling, iteration = self.scaling, self.iteration
        state = {
            "job": self._job,
            "scaling": scaling and [scaling.mean.tolist(), scaling.sd.tolist()],
            "centres": iteration and iteration.centres.tolist(),
            "last": iteration and iteration.last,
        }
        with self._folder.writing(_NAME) as file:
            file.write(json.dumps(state).encode())

    def remove(self) -> None:
        if self._folder:
            Path(self._folder.path, _NAME).unlink(missing_ok=True)
