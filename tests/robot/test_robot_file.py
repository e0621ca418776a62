import pytest

from robotd.robot.calibration import nominal_calibration
from robotd.robot.document import to_yaml
from robotd.robot.errors import InputError
from robotd.robot.files import replacing, write_text
from robotd.robot.robot_file import RobotFile, find_robot

CLEAN = RobotFile.load("dynamixel-quad")
TEXT = CLEAN.path.read_text()


def load(tmp_path, data):
    path = tmp_path / "robot.yaml"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return RobotFile.load(path)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\n\n"),
        TEXT.replace("0.012", "12e-3").replace("1000000", "1e6"),
        TEXT.replace("joint_speed", "Joint-Speed").replace("XM430-W210", "xm430_w210"),
        TEXT.replace("dynamixel2", "Dynamixel2").replace("id: 10", "id: 010"),
    ],
    ids=["crlf", "bom", "utf-16", "empty lines", "exponents", "letter case", "leading zero"],
)
def test_a_file_as_people_save_it_means_the_same(tmp_path, saved):
    assert load(tmp_path, saved).description == CLEAN.description


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("supply:", "suply:", "Did you mean 'supply'"),
        ("format: 1", "format: 2", "Upgrade robotd"),
        ("XM430-W210\n", "XM431-W210\n", "Did you mean 'XM430-W210'"),
        ("id: 2,", "id: 1,", "FL_hip has this ID too"),
        ("[-0.5, 2.0]", "[-30, 115]", "Give angles in radians"),
        ("[-0.5, 2.0]", "[2.0, -0.5]", "lowest, highest"),
        ("stand: 0.85", "stand: 2.5", "outside the joint's range"),
        ("[0, -0.1075]", "[0, -107.5]", "metres"),
        ("supply: 12.0", "supply: .nan", "number"),
        ("supply: 12.0", "supply: 12,0", "not '12,0'"),
        ("supply: 12.0", "supply: !!python/object/apply:os.getcwd []", "not allowed"),
        ("supply: 12.0", "name: twice", "given twice"),
        ("supply: 12.0", "supply: " + "[" * 30 + "]" * 30, "nested deeper"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, words):
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(InputError) as error:
        load(tmp_path, TEXT.replace(old, new, 1))
    assert f"line {line}:" in str(error.value)
    assert words in str(error.value)


ALIAS_BOMB = "a0: &a0 [0]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "no 'key: value'"),
        (b"\xff\x00\x80", "UTF-8"),
        ("#" * 200_000, "larger"),
        (ALIAS_BOMB, "values"),
    ],
    ids=["empty", "binary", "huge", "aliases"],
)
def test_what_is_no_robot_file_is_refused(tmp_path, data, words):
    with pytest.raises(InputError, match=words):
        load(tmp_path, data)


def test_a_mistyped_robot_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'spotmicro'"):
        find_robot("spotmikro")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"emulated": True}, "written for the emulator"),
        ({"robot": "other"}, "belongs to 'other'"),
        ({"imu": None}, "lacks the IMU"),
        ({"joints": {}}, "differ in their joints"),
    ],
)
def test_a_calibration_of_something_else_drives_no_servo(changes, words):
    real = nominal_calibration(CLEAN.description).model_copy(update={"emulated": False})
    write_text(CLEAN.calibration_path, to_yaml(real))
    assert CLEAN.calibration() == real
    write_text(CLEAN.calibration_path, to_yaml(real.model_copy(update=changes)))
    with pytest.raises(InputError, match=words):
        CLEAN.calibration()


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    def write_half(path):
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    write_text(tmp_path / "file", "whole")
    with pytest.raises(KeyboardInterrupt):
        write_half(tmp_path / "file")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
