import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def open_data():
    if "VIMEM_TEST_DATA" not in os.environ:
        pytest.skip("VIMEM_TEST_DATA is not set")
    return Path(os.environ["VIMEM_TEST_DATA"])
