import numpy as np
import pytest

from covey.tables.describe.comparison import changes_in
from covey.tables.model.flows import Flow
from covey.tables.render.comparison import change_sentence
from covey.tables.render.report.flow_diagram import lay_out


def flow(rows):
    rows = np.array(rows)
    return Flow(rows, rows / rows.sum())


@pytest.mark.parametrize(
    ("rows", "sentences"),
    [
        (
            [[2, 50, 48], [60, 1, 0]],
            [
                "Group 0 of 2 (Young) splits into groups 1 and 2.",
                "Group 0 has much the same rows as before.",
            ],
        ),
        (
            [[95, 0, 5], [0, 60, 0]],
            [
                "Group 0 of 2 (Young) splits into groups 0 and 2.",
                "Group 1 has much the same rows as before.",
            ],
        ),
        (
            [[90, 0, 10], [0, 90, 10]],
            [
                "Group 2 is drawn anew, mostly from groups 0 and 1 of 2.",
                "Groups 0 and 1 have much the same rows as before.",
            ],
        ),
        (
            [[60, 0, 40], [0, 60, 40]],
            ["Groups 0, 1 and 2 are drawn anew, mostly from groups 0 and 1 of 2."],
        ),
        ([[70, 30]], ["The whole table splits into groups 0 and 1."]),
        ([[70, 0], [0, 30]], ["Every group has much the same rows as before."]),
    ],
)
def test_a_flow_is_put_in_words(rows, sentences):
    names = ["Young", "Old"][: len(rows)]
    changes = changes_in(flow(rows))
    assert [change_sentence(change, names, len(rows[0])) for change in changes] == sentences


def test_weights_decide_which_source_is_the_main_one():
    weighted = Flow(np.array([[9], [1], [0]]), np.array([[0.2], [0.8], [0.0]]))
    assert weighted.sources(0) == [1, 0]


def test_the_parts_of_a_group_are_drawn_side_by_side_under_it():
    above, below = lay_out([flow([[0, 35, 25], [40, 0, 0]])])
    assert [bar.group for bar in sorted(below.bars, key=lambda bar: bar.left)] == [1, 2, 0]
    assert [ribbon.changed for ribbon in below.ribbons] == [True, True, False]
    assert below.bars[0].width == above.bars[1].width
    assert below.bars[0].width / below.bars[2].width == pytest.approx(40 / 25)
    assert below.bars[0].left + below.bars[0].width == pytest.approx(100)
