"""covey report"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.errors import InputError
from covey.tables.spec import later_report_keywords


@with_flags(["replace", "format", *later_report_keywords()])
def report(
    *,
    model: shared.ModelPath,
    files: Annotated[
        list[str] | None,
        Argument(help="The table. By default it is the fitted one, if that has not changed."),
    ] = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="Write here, and not in the model's own folder."),
    ] = None,
    json: shared.Json = False,
    profile: shared.Profile = False,
    **options: Any,
) -> None:
    """Write a saved model's report and labels, with no new fit.

    The model remembers its title, its noun and the outcomes that it compared. --compare adds to
    those. The labels keep their format.
    """
    from covey.cli.opening import changing_model
    from covey.tables.model.saved_groups import for_report
    from covey.tables.render.json_output import print_json
    from covey.tables.render.terminal.summary import print_summary

    with changing_model(model, out, True, options) as change:
        if change.output.model_only:
            raise InputError("A report needs a folder. Name one with --out.")
        given = change.open(files, options) if files else change.fitted_input()
        if given is None:
            raise InputError("The fitted table has moved or changed. Name it after the model.")
        names = change.claim_all(given, options["format"])
        changed = change.model.with_text_model(options["text_model"])
        changed = for_report(changed, given.table, options)
        saved = change.save_with(changed, change.plan(changed, given), given, names)
    assert saved.findings
    if json:
        print_json(saved.findings, saved.written, saved.model.rows_held)
    else:
        print_summary(saved.findings, saved.written, saved.model.rows_held, profile)
