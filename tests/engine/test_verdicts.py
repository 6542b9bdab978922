import pytest
from engine import correct, faulty
from engine.verdicts import cases_in


def each(module):
    return pytest.mark.parametrize("case", cases_in(module), ids=lambda case: case.name)


@each(faulty)
def test_a_faulty_kernel_gets_its_finding_on_a_marked_line(case):
    for seed in range(4):
        result, _ = case.run(seed=seed)
        assert result.status == case.status
        assert {finding.kind for finding in result.findings} == {case.kind}
        for finding in result.findings:
            assert "# <-" in finding.location.text
            if finding.kind == "race":
                assert all("# <-" in place.text for place in finding.related)


@each(faulty)
def test_one_fault_is_one_finding_that_names_what_it_should(case):
    (finding,) = case.run()[0].findings
    assert finding.count >= 1
    for words in case.says:
        assert words in finding.message


@each(correct)
def test_a_correct_kernel_gets_no_finding(case):
    for seed in range(3):
        result, _ = case.run(seed=seed)
        assert (result.status, result.findings) == ("finished", [])
