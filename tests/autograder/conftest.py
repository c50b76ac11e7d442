import shutil

import pytest

from tests.autograder.classroom.kit import LESSONS, Class


@pytest.fixture(scope="session")
def new_class(tmp_path_factory):
    """Makes copies of one fresh course folder."""
    first = tmp_path_factory.mktemp("first")
    Class(first).run("init", "class", "--own", LESSONS, "--lessons", "90,91")
    return lambda: Class(shutil.copytree(first / "class", tmp_path_factory.mktemp("a") / "class"))


@pytest.fixture
def room(new_class):
    return new_class()
