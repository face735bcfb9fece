"""Settling a swap of files that covey 0.2.0 left unfinished.

Its draft has the folders old/ and new/ and, while the swap lasts, the new manifest. It moved every
old file out, the model too, before it moved the new ones in.
"""

import json
import os
from pathlib import Path

_MANIFEST = ".covey-files.json"


def has_unfinished_swap(draft: Path) -> bool:
    return os.path.exists(draft / _MANIFEST)  # False for another user's private draft


def _sizes_and_times(folder: Path) -> dict[str, tuple[int, int]]:
    try:
        entries = dict(json.loads((folder / _MANIFEST).read_bytes()))
        return {name: (size, modified) for name, (size, modified, *_) in entries.items()}
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _take_back_new_files(draft: Path) -> None:
    """Move those that were put in place back into the draft, unless they have changed since."""
    folder = draft.parent
    before = _sizes_and_times(folder)
    after = _sizes_and_times(draft)
    for file in sorted(folder.iterdir()):
        name = file.name
        if name not in after or (draft / "new" / name).exists():
            continue
        is_new = (draft / "old" / name).exists() or after[name] != before.get(name)
        status = file.lstat()
        if is_new and after[name] == (status.st_size, status.st_mtime_ns):
            file.replace(draft / "new" / name)


def settle(draft: Path) -> None:
    """Finish the swap if every new file is in place, or else undo it. This may be repeated."""
    folder = draft.parent
    if not any((draft / "new").iterdir()):
        (draft / _MANIFEST).replace(folder / _MANIFEST)
        return
    _take_back_new_files(draft)
    for file in sorted((draft / "old").iterdir()):
        if not os.path.lexists(folder / file.name):
            file.replace(folder / file.name)
    (draft / _MANIFEST).unlink()
