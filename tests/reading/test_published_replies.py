import re

import pytest

from benchmarks.reply_reader import PUBLISHED, agreeing, mirage, mmlu_pro


@pytest.mark.parametrize("name", PUBLISHED)
def test_mirage_accuracy_is_within_a_point_and_a_half_of_the_published_one(shared_data, name):
    rows = mirage(shared_data, name)
    answered = sum(row.reading.outcome == "answered" for row in rows)
    assert 100 * agreeing(rows) / len(rows) == pytest.approx(PUBLISHED[name], abs=1.5)
    assert 100 * agreeing(rows) / answered == pytest.approx(PUBLISHED[name], abs=1.5)


def test_mmlu_pro_parses_agree_wherever_the_reply_states_one_letter(shared_data):
    """The authors' parse also gives letters to hedges and to replies that never answer."""
    files = sorted((shared_data / "llm_mmlupro_health").glob("*.jsonl.gz"))
    stated = [
        row
        for path in files
        for row in mmlu_pro(path)
        if row.reference and re.search(r"answer is \([A-J]\)\.?\s*$", row.reply)
    ]
    assert len(stated) > 2500
    assert agreeing(stated) / len(stated) >= 0.99
