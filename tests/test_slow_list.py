from pathlib import Path

from tests.slow import RULES, is_slow


def test_each_rule_names_a_file_and_a_test_that_exist():
    stale = []
    for rule in RULES:
        file, _, name = rule.removeprefix("!").partition("::")
        path = Path(__file__).parent / file
        if not path.is_file() or f"def {name.partition('[')[0]}" not in path.read_text("utf-8"):
            stale.append(rule)
    assert not stale


def test_a_rule_can_keep_a_test_of_a_slow_file_quick(monkeypatch):
    monkeypatch.setattr("tests.slow.RULES", ["a.py", "!a.py::test_one"])
    assert is_slow("a.py::test_two")
    assert not is_slow("a.py::test_one[x]") and not is_slow("b.py::test_two")
