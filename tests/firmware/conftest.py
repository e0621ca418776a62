import pytest

from tests.firmware.mega import Mega


@pytest.fixture
def mega(tmp_path_factory):
    mega = Mega(tmp_path_factory.getbasetemp())
    mega.sleep_until(0.001)
    yield mega
    mega.unplug()
