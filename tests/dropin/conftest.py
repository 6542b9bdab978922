import pytest

import warplab


@pytest.fixture(autouse=True)
def installed():
    warplab.install(quiet=True)
    yield
    warplab.uninstall()
