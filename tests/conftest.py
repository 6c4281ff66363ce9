import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings

import aggmdp as am

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def paper():
    return am.models.deterioration()


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("AGGMDP_REFERENCE_DATA")
    if not folder:
        pytest.skip("AGGMDP_REFERENCE_DATA does not name a folder of reference data")
    return Path(folder)


@pytest.fixture
def command(capsys):
    from aggmdp.cli import main

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refused(command):
    def run(*words):
        status, out, err = command(*words)
        assert status != 0 and out == "" and err.count("\n") == 1
        return err

    return run
