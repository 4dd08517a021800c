import pytest

from lyapsym.prove.prover import Prover


@pytest.fixture(scope="session")
def prover():
    with Prover() as shared:
        yield shared
