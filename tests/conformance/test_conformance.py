import numpy as np
import pytest
from conformance.cases import RECORDING, all_cases

CASES = all_cases()
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def recording():
    with np.load(RECORDING) as stored:
        return dict(stored)


def test_the_recording_covers_at_least_100_kernels_and_names_its_card(recording):
    assert len({case.kernel for case in CASES}) >= 100
    assert len({case.name for case in CASES}) == len(CASES)
    assert {key.split(".")[0] for key in recording} == {"made_by", *(case.name for case in CASES)}
    assert "NVIDIA" in str(recording["made_by"])
    assert "driver" in str(recording["made_by"])


@each_case
def test_the_engine_gives_what_the_gpu_gave(case, recording):
    for options in ({"checks": "all"}, {"checks": "bounds", "seed": 5}):
        result, seen = case.run(backend="cpu", **options)
        assert (result.status, result.findings) == ("finished", [])
        case.compare(seen, recording)


@pytest.mark.gpu
@each_case
def test_this_gpu_gives_what_was_recorded(case, recording):
    result, seen = case.run(backend="gpu")
    assert (result.status, result.backend) == ("finished", "gpu")
    case.compare(seen, recording)
