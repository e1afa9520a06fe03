import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from crawlwall.settings import load_settings

pytest_plugins = ["tests.browser", "tests.services", "tests.local_stack"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """No test sees or touches the settings and state of the person who runs it."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("CRAWLWALL_") and name != "CRAWLWALL_TEST_DATA":
                patch.delenv(name)
        patch.setenv("CRAWLWALL_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def spark(home):
    from crawlwall_jobs.session import spark_session

    with spark_session(load_settings(), connectors=True) as session:
        yield session


@pytest.fixture(scope="session")
def public_data():
    """A folder with real logs under `logs/` and other projects' samples under `formats/`."""
    folder = os.environ.get("CRAWLWALL_TEST_DATA")
    if not folder:
        pytest.skip("CRAWLWALL_TEST_DATA does not name a folder of public logs")
    return Path(folder).absolute()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs a whole file, to share its fixtures, and one all tests of the stack."""
    for item in items:
        group = "stack" if "stack" in item.fixturenames else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
