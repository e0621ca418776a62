"""What `make fuzz` has found, and a short run of the same targets that needs no atheris."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import EXAMPLES, TARGETS

FINDINGS = {
    "pulses that no servo takes": ("bridge_reports", bytes.fromhex("04bb02000002ee0102ee07")),
    "control characters in a key": ("socket_requests", b'"fe\x7f\x7fmur": null'),
    "a long key": ("socket_requests", b'"' + b"k" * 900 + b'": null'),
}


@pytest.mark.parametrize("finding", FINDINGS)
def test_an_input_that_once_broke_a_parser_no_longer_does(finding):
    target, data = FINDINGS[finding]
    TARGETS[target](data)


@settings(max_examples=15)
@given(st.sampled_from(EXAMPLES), st.binary(max_size=100))
def test_every_parser_copes_with_noise_after_a_good_message(example, noise):
    for target in TARGETS.values():
        target(example + noise)
