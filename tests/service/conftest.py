import pytest

from tests.service.tapped import tapped


@pytest.fixture
def tap(home):
    """An emulated robot, set up as this computer's."""
    home.mkdir()
    with tapped("dynamixel-quad", home / "robot.yaml") as tap:
        yield tap
