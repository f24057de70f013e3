import pytest

from tests.support.projects import Folder
from tests.support.provider import MockProvider
from tests.support.serving import Served, add_evaluation, by_the_truth, environment, free_port


@pytest.fixture
def provider():
    with MockProvider(by_the_truth) as running:
        yield running


@pytest.fixture(scope="session")
def served_provider():
    with MockProvider(by_the_truth) as running:
        yield running


@pytest.fixture(scope="session")
def served(tmp_path_factory, served_provider):
    """One server for all the tests that leave it running: each costs 20 CPU seconds to start."""
    folder = Folder(tmp_path_factory.mktemp("served"))
    add_evaluation(folder, "first", served_provider)
    add_evaluation(folder, "picked", served_provider)
    add_evaluation(folder, "long", served_provider, cases=120, concurrency=2)
    with Served(folder, environment(tmp_path_factory.mktemp("home")), free_port()) as running:
        yield running
