"""The drafts that covey 0.2.0 left if it was killed while it swapped a folder's files."""

import json

import pytest

from covey.tables.store.folder import output_folder, recover
from covey.tables.store.manifest import MANIFEST_FILE, untouched_files

NAMES = ["labelled.csv", "model.json"]


def write_result(files, text, manifest):
    entries = {}
    for name in NAMES:
        (files / name).write_text(text)
        status = (files / name).stat()
        entries[name] = [status.st_size, status.st_mtime_ns, "origin"]
    manifest.write_text(json.dumps(entries))


def start_a_run(folder):
    with output_folder(folder, "other.json"):
        pass


@pytest.mark.parametrize("visit", [recover, start_a_run])
@pytest.mark.parametrize("n_moves", range(5))
def test_the_swap_is_undone_unless_every_file_was_moved(n_moves, visit, tmp_path):
    draft = tmp_path / ".covey-draft-0123456789ab"
    (draft / "new").mkdir(parents=True)
    (draft / "old").mkdir()
    write_result(tmp_path, "old", tmp_path / MANIFEST_FILE)
    write_result(draft / "new", "newer", draft / MANIFEST_FILE)
    moves = [(tmp_path / name, draft / "old" / name) for name in NAMES]
    moves += [(draft / "new" / name, tmp_path / name) for name in NAMES]
    for file, target in moves[:n_moves]:
        file.replace(target)

    visit(tmp_path)
    expected = "newer" if n_moves == len(moves) else "old"
    assert [(tmp_path / name).read_text() for name in NAMES] == [expected] * 2
    assert sorted(untouched_files(tmp_path)) == NAMES
    assert not draft.exists()
