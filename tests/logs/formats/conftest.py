import pytest

from tests.logs.saved import parsed, save, surveyed


@pytest.fixture(scope="module")
def read_cases(tmp_path_factory):
    """Takes `{name: (options, [(line, expected fields), ...])}`, and reads all in one query."""

    def read(cases, **options):
        folder = tmp_path_factory.mktemp("cases")
        surveys = [
            surveyed(save(folder / name, [line for line, _ in lines]), **log_options)
            for name, (log_options, lines) in cases.items()
        ]
        return parsed(*surveys, **options)

    return read
