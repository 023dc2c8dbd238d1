"""The runs that the release's `reproduce` left in a home."""

from tests.platform.search.searching import client_of
from tests.released.release import REPRODUCE, output_of


def run_ids(home):
    client = client_of(home)
    return {run.info.run_id for run in client.search_runs([e.experiment_id for e in client.search_experiments()])}


def test_stored_runs_give_the_same_tables_and_are_not_trained_or_logged_again(command, home, assert_as_released):
    planned = output_of(command(*REPRODUCE, "--dry-run", "--home", home, "--json"))
    assert planned.items() >= {"runs": 2, "trained": 0, "seconds": 0}.items()

    before, out = run_ids(home), home.parent / "tables"
    result = output_of(command(*REPRODUCE, "--out", out, "--home", home, "--json"))
    files = result.pop("files")
    assert_as_released("reproduce", result, 1e-6)
    released = {str(out / file.name) for file in (home / "reproductions" / "apn").iterdir()}
    assert released and set(files) >= released and {str(file) for file in out.iterdir()} >= released
    assert run_ids(home) == before
