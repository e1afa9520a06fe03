from tests.lake.conftest import site

__all__ = ["site"]
