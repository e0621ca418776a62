import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from robotd.cli.main import COMMANDS
from robotd.control.policy.files import shipped_policies
from tests.processes import invoke

ROOT = Path(__file__).parents[2]


def test_the_wheel_walks_a_shipped_robot_away_from_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    junk = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info", "tests")
    shutil.copytree(ROOT, source, symlinks=True, ignore=junk)
    build = sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source
    subprocess.run(build, check=True, capture_output=True)
    shutil.rmtree(source)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.stem for path in site.rglob("*.onnx")} == set(shipped_policies())
    page = "robotd/clients/cockpit/page"
    assert {p.name for p in (site / page).iterdir()} == {p.name for p in (ROOT / page).iterdir()}
    code = f"import robotd.cli.main as cli; assert cli.__file__.startswith('{site}'); cli.main()"
    walk = "walk --sim --fast --robot spotmicro --gait trot --command 0.2,0,0 --duration 3 --json"
    figures = subprocess.check_output([sys.executable, "-c", code, *walk.split()], cwd=site)
    assert json.loads(figures)["position"][0] > 0.4


def test_every_listed_command_exists():
    for name in COMMANDS:
        assert f"robotd {name}" in invoke(name, "--no-such-option", status=2)
