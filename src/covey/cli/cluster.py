"""covey cluster"""

from dataclasses import replace
from typing import Any

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.tables.spec import ReadOptions, RunOptions, Spec


@with_flags(None, methods=lambda entry: True)
def cluster(
    *,
    files: shared.Files = None,
    example: shared.Example = None,
    json: shared.Json = False,
    profile: shared.Profile = False,
    **options: Any,
) -> None:
    """Find the groups in a table, describe them, and label every row.

    By default the files go to the folder NAME-groups. With --json or --no-report, they are written
    only if --out or --format is given.
    """
    from covey.cli.opening import table_arguments, working_on
    from covey.tables import pipeline
    from covey.tables.render.json_output import print_json
    from covey.tables.render.terminal.comparison import print_comparison
    from covey.tables.render.terminal.summary import print_summary
    from covey.tables.store.result_files import usual_folder

    run = RunOptions.of(options)
    arguments = table_arguments(files, example)
    with working_on(arguments, ReadOptions.of(options), run) as (given, resources):
        spec = Spec.of(options, given.table.schema.names)
        files_asked_for = bool(run.out or run.format)
        if files_asked_for or (spec.reporting.report and not json):
            run = replace(run, out=run.out or str(usual_folder(given)))
            result, written = pipeline.find_and_save(given, spec, resources, run, files_asked_for)
        else:
            result = pipeline.find_groups(given, spec.with_reporting(report=False), resources)
            written = []

    findings = result.findings
    if json:
        print_json(findings, written, result.model.rows_held)
        return
    if findings.comparison:
        print_comparison(findings)
    print_summary(findings, written, result.model.rows_held, profile)
