"""`.ci/check-install` runs the tutorial. These check that its runner would notice a wrong one."""

import pytest

from tests.run_tutorial import TUTORIAL, Step, first_missing, read_steps, run


def test_all_three_jobs_are_run_and_only_the_server_shows_no_output():
    steps = read_steps(TUTORIAL.read_text(encoding="utf-8"))
    commands = "".join(step.commands for step in steps)
    assert all(f"--space {space}" in commands for space in ("apn_lw_jrl", "finetune", "extractor"))
    assert "pip install" not in commands
    assert [step.commands.split()[1] for step in steps if not step.shown] == ["serve"]


@pytest.mark.parametrize(
    ("output", "missing"),
    [
        ("F1 78.0 on 20 rows\nmore\nborn_in,0.8,Porto", None),
        ("F1 50.0 on 20 rows\nborn_in,0.9,Porto", "F1 83.6 on 20 rows"),
        ("F1 83.6 on 21 rows\nborn_in,0.9,Porto", "F1 83.6 on 20 rows"),
        ("F1 83.6 on 20 rows\nborn_in,0.5,Porto", "born_in,0.9,…"),
        ("born_in,0.9,Porto\nF1 83.6 on 20 rows", "born_in,0.9,…"),
    ],
)
def test_shown_lines_must_come_in_order_with_figures_that_are_near(output, missing):
    assert first_missing(["F1 83.6 on 20 rows", "born_in,0.9,…"], output) == missing


@pytest.mark.parametrize(("commands", "cause"), [("false\necho yes", "status 1"), ("echo no", "shows this line")])
def test_a_failed_command_or_another_output_ends_the_run(commands, cause):
    with pytest.raises(SystemExit, match=cause):
        run(Step(commands, ["yes"]))
