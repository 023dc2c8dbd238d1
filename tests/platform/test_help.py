import re

import pytest

from platform.cli.help import COMMANDS, OPTIONS


def options_in(text):
    return set(re.findall(r"(?m)^  (--[\w-]+)", text))


@pytest.mark.parametrize("name", ["train", "tune"])
@pytest.mark.parametrize("space", [["--space", "extractor"], ["--space=Extractor"]])
def test_an_extractors_help_says_nothing_of_episodes_or_word_vectors(command, name, space):
    everything, narrowed = command(name, "--help").stdout, command(name, *space, "--help").stdout
    foreign = re.compile(r"(?i)episode|glove|fewrel|vectors|\bway\b|\bshot\b")
    assert foreign.search(everything) and not foreign.search(narrowed)
    assert {"--data", "--from", "--val", "--test", "--set"} <= options_in(narrowed) < options_in(everything)


def test_every_command_is_in_a_group_with_its_summary(command):
    text = command("--help").stdout
    listed = re.findall(r"(?m)^  (\w+) +\w", text.partition("\nOptions:\n")[2])
    assert "Commands:" not in text and listed == " ".join(COMMANDS.values()).split()


def test_the_groups_name_only_options_that_exist(command):
    shown = set().union(*(options_in(command(name, "--help").stdout) for name in ("train", "tune", "extract")))
    grouped = {f"--{name.removeprefix('as_').replace('_', '-')}" for name in " ".join(OPTIONS.values()).split()}
    assert grouped <= shown
