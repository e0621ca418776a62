import json

import pytest

from robotd.morphology.shapes import FEMURS, TIBIAS
from robotd.robot.errors import RobotdError
from tests.processes import daemon, invoke, started, wait_for

FAST = "adapt", "--robot", "dyret", "--sim", "--fast"


def test_the_twin_follows_a_course_and_its_experience_stays_apart(tmp_path):
    record, sheet = tmp_path / "run.mcap", tmp_path / "trials.csv"
    plan = "--method", "static:1,0", "--course", "Grass, concrete", "--evaluations", 1
    run = invoke(*FAST, *plan, "--record", record)
    grass, concrete = run["evaluations"]
    assert (run["fell"], run["fault"], grass["shape"]) == (False, None, [0.001, 0])
    assert grass["roughness"] > 2 * concrete["roughness"]
    assert run["cost_of_transport"] == pytest.approx(concrete["cost_of_transport"], rel=0.3)
    assert invoke("replay", record)["max_target_error"] == 0

    robot = "--robot", "dyret"
    assert invoke("experience", "export", sheet, *robot, "--sim")["evaluations"] == 2
    assert invoke("experience", "import", sheet, *robot, "--sim")["added"] == 0
    assert "never mixed" in invoke("experience", "import", sheet, *robot, status=2)
    assert "no experience" in invoke("experience", "export", sheet, *robot, status=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*FAST, "--method", "papr"), "Did you mean 'paper'"),
        ((*FAST, "--method", "static:70,0"), "cannot be extended by 70 mm"),
        ((*FAST, "--method", "paper", "--start-from", "nothing"), "needs a baseline"),
        ((*FAST, "--course", "grass,lawn"), "no surface 'lawn'"),
        ((*FAST, "--command", "0,0,0"), "stands still"),
        ((*FAST, "--keyboard"), "do not go together"),
        (("adapt", "--robot", "spotmicro", "--sim", "--fast"), "Try dyret"),
        (("adapt", "--robot", "dyret", "--course", "grass"), "Add --sim"),
        (("adapt", "--robot", "dyret", "--baseline", "=A1"), "--baseline must be"),
    ],
)
def test_a_wrong_plan_is_refused_before_anything_moves(arguments, words):
    assert words in invoke(*arguments, status=2)


@pytest.mark.realtime
def test_the_daemon_adapts_for_one_client_until_another_stops_it():
    with daemon("--robot", "dyret", "--sim", "--terrain", "road") as (_, client):
        with started("adapt", "--json") as adapt:
            status = wait_for(lambda: (s := client.status())["driven"] and s)
            with pytest.raises(RobotdError, match="Another client is adapting"):
                client.adapt()
            client.estop()
            run = json.loads(adapt.stdout.read())
        shown = status["adaptation"]
        assert (shown["femurs"], shown["tibias"]) == (list(FEMURS), list(TIBIAS))
        assert (shown["method"], shown["evaluations"], shown["hardness"]) == ("ours", 0, None)
        assert (run["method"], run["evaluations"], adapt.returncode) == ("ours", [], 1)
        assert run["experience"].endswith("dyret.simulated.jsonl")
        wait_for(lambda: "adaptation" not in client.status())
