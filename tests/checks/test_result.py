import json
import math

from keras_treenlp.checks.result import CheckResult, Finding

GOOD, REMARK = Finding("good", True, "fine", 0.5, "unasked advice"), Finding("note", None, "seen")
BAD = Finding("<b>\x1b[2J", False, "a & <i>", math.nan, "<script>")


def test_a_result_passes_with_a_success_and_no_failure():
    cases = [[GOOD, REMARK], [GOOD, BAD], [REMARK]]
    assert [bool(CheckResult("Check", findings)) for findings in cases] == [True, False, False]


def test_names_stay_text_in_a_page_and_in_a_terminal():
    result = CheckResult("<u>", [GOOD, BAD])
    page = result._repr_html_()
    assert "a &amp; &lt;i&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<u>", "<i>", "unasked"))
    assert "FAILED  <b>\\x1b[2J" in str(result)


def test_a_result_is_strict_json():
    result = CheckResult("Check", [GOOD, BAD], {"loss": [1.0, math.inf]})
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [finding["value"] for finding in data["findings"]] == [0.5, None]
    assert (data["passed"], data["advice"], data["loss"]) == (False, ["<script>"], [1.0, None])
