import pytest

from tests.lake.deployment import site_on


@pytest.fixture
def site(request, tmp_path):
    """In a folder whose name needs escaping in SQL and in a URL."""
    with site_on(request, tmp_path / "it's a 100%25 lake") as made:
        yield made
