"""What a rename, a merge or a split did, and which files it left out of date."""

from collections.abc import Iterator

from covey.cli.model_change import ModelChange
from covey.tables.redescribing import comparison_left_out
from covey.tables.render.json_output import print_json, print_object
from covey.tables.render.terminal.escaping import plain
from covey.tables.render.terminal.layout import print_paragraphs
from covey.tables.render.terminal.summary import print_summary
from covey.tables.store.folder import untouched_files
from covey.tables.store.saving import SavedResult
from covey.wording import command_line


def _left_behind(result: SavedResult, change: ModelChange) -> Iterator[str]:
    folder = change.output.folder.path
    if result.outdated:
        yield f"Kept what is now out of date as {', '.join(map(str, result.outdated))}."
    for path in change.output.edited_by_hand():
        yield f"{path} is not as covey left it, so it is left alone, and is now out of date."
    if change.output.source and change.path.name not in untouched_files(folder):
        yield "The model was edited or copied by hand, so covey cluster will not replace it."
    if not result.findings and not change.output.model_only:
        command = command_line(["covey", "report", str(folder), "FILE"])
        yield f"For a report and labels with these groups and names, run: {command}"


def print_names(result: SavedResult, change: ModelChange) -> None:
    for number, name in enumerate(result.model.names):
        print(f"{number:3}  {plain(name)}")
    print()
    print_paragraphs(f"Wrote {', '.join(map(str, result.written))}", *_left_behind(result, change))
    if result.findings and (compared := result.model.recipe.compared):
        print_paragraphs(comparison_left_out(compared))


def print_edit(news: str, result: SavedResult, change: ModelChange, json: bool) -> None:
    model = result.model
    if result.findings and json:
        print_json(result.findings, result.written, model.rows_held)
    elif json:
        about = {
            "k": len(model.names),
            "names": model.names,
            "sizes": model.baseline.sizes.tolist(),
        }
        files = {"report": None, "labelled": None, "model": str(result.written[-1])}
        print_object(about | files | {"outdated": list(map(str, result.outdated))})
    elif result.findings:
        print_paragraphs(news)
        print_summary(result.findings, result.written, model.rows_held)
        print_paragraphs(*_left_behind(result, change))
    else:
        print_paragraphs(news)
        print_names(result, change)
