import pytest


@pytest.fixture(autouse=True)
def _needs_helm(lab_programs):
    pass
