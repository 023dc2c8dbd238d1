"""Searches that share a home, or run out of time."""

from tests.platform.search.searching import SMALL, Tune, client_of


def test_of_two_searches_in_one_empty_home_the_better_is_champion(tmp_path):
    common = ["--space", "apn_lw_jrl", "--home", "runs", "--concurrent", 1, *SMALL]
    with (
        Tune(tmp_path, *common, "--name", "long", "--trials", 1, "--steps", 100) as long,
        Tune(tmp_path, *common, "--name", "short", "--trials", 50, "--steps", 32, "--time", "0.01s") as short,
    ):
        better, worse = long.result(), short.result()
    assert better["best"]["val"]["10w1s"] > worse["best"]["val"]["10w1s"] + 5
    assert worse["trials"] == 1 and "cut short by --time" in short.log
    champion = client_of(tmp_path / "runs").get_model_version_by_alias("sample-auto", "champion")
    assert champion.tags["search"] == "long" and {better["model"]["version"], worse["model"]["version"]} == {1, 2}
