"""Text encoders of format 2 may lack the settings that came later."""

import pytest

from covey.tables.store.migrations.format_2 import _complete_encoder


@pytest.mark.parametrize(
    ("variant", "earlier"),
    [
        ("words", {"strip_markup": False, "longest_piece": 7}),
        ("sentence model", {"strip_markup": False, "full_configuration": False}),
    ],
)
def test_an_absent_setting_means_the_earlier_behaviour_and_a_saved_one_stays(variant, earlier):
    kind = {"role": "text", "variant": variant}
    saved = dict(kind)
    _complete_encoder(saved)
    assert saved == kind | earlier

    saved = kind | {"strip_markup": True}
    _complete_encoder(saved)
    assert saved["strip_markup"]
