"""What --json prints."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from covey.notes import Note
from covey.tables.columns.plan import Plan
from covey.tables.describe.comparison import plain_record
from covey.tables.describe.findings import Findings
from covey.tables.describe.moves import Moves
from covey.tables.describe.prediction import Prediction
from covey.tables.model.table_model import TableModel
from covey.tables.render.conclusions import basis_of_figures, grounds_for_trust, main_finding
from covey.tables.render.findings_in_words import in_words
from covey.tables.render.sentences import sentence

if TYPE_CHECKING:  # Slow to import, and `covey predict` has no need of it.
    from covey.engine.selection.choice import Choice


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_object(value: dict[str, Any]) -> None:
    print(json.dumps(_without_nan(value)))


def print_json(found: Findings[Note], written: list[Path], rows_held: int) -> None:
    findings = in_words(found)
    # A model that is written alone may have any name.
    files = {"model" if path.suffix == ".json" else path.stem: str(path) for path in written}
    print_object(
        {
            "title": findings.title,
            "finding": main_finding(findings),
            "guesses": findings.guesses,
            "caveats": [
                *findings.guesses,
                *grounds_for_trust(findings),
                *basis_of_figures(findings),
            ],
            "advice": findings.advice,
            "k": findings.k,
            "rows": findings.rows,
            "sizes": findings.sizes,
            "shares": [group.share for group in findings.groups],
            "amounts": list(map(plain_record, findings.amounts)),
            "unplaced": findings.unplaced,
            "noise": findings.noise,
            "verdict": findings.verdict,
            "runner_up": findings.runner_up,
            "levels": list(map(asdict, findings.levels)),
            "comparison": findings.comparison.to_json() if findings.comparison else None,
            "names": [group.name for group in findings.groups],
            "members": [group.members for group in findings.groups] if findings.members else None,
            "keywords": [[word.text for word in group.keywords] for group in findings.groups],
            "themes": [{"name": theme.name, "groups": theme.groups} for theme in findings.themes],
            "matches": list(map(plain_record, findings.matches)),
            "stability": [group.stability for group in findings.groups],
            "columns": findings.fitted,
            "centres": findings.centres,
            "profile": [line.to_json() for line in findings.profile.lines],
            "outcomes": list(map(plain_record, findings.outcomes)),
            "sse": findings.sse,
            "explained": findings.explained,
            "method": findings.method,
            "scaled": findings.scaled,
            "seed": findings.seed,
            "column_weights": findings.column_weights,
            "roles": {use.name: use.role for use in findings.columns},
            "column_labels": {use.name: use.label for use in findings.columns if use.label},
            "left_out": findings.left_out,
            "treated": {use.name: use.treatment for use in findings.columns if use.treatment},
            "notes": findings.notes,
            "rows_in_model": rows_held,
            **{name: files.get(name) for name in ("report", "labelled", "model")},
            "workbook": files.get("profile"),
        }
    )


def print_choice_json(choice: "Choice", plan: Plan) -> None:
    print_object(
        {
            "k": choice.k,
            "runner_up": choice.runner_up,
            "table": choice.table,
            "rows": plan.profile.n_rows,
            "columns": plan.fitted,
            "left_out": {name: sentence(reason) for name, reason in plan.left_out.items()},
            "notes": list(map(sentence, plan.profile.table.notes)),
        }
    )


def print_prediction_json(
    prediction: Prediction[str], moves: Moves[str] | None, model: TableModel, written: Path | None
) -> None:
    print_object(
        {
            **asdict(prediction),
            "k": model.k,
            "names": model.names.texts,
            "labelled": written and str(written),
            "moves": moves and moves.to_json(),
        }
    )
