import pytest

from tests.support.servers import english_to_german, served


@pytest.fixture(scope="module")
def client():
    with served(english_to_german()) as running:
        yield running
