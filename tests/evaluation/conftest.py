import pytest

from evaluation.lines import parsed
from tests.evaluation.site import site_log


@pytest.fixture(scope="session")
def site():
    return list(parsed(site_log()))
