"""`--help`, with commands and options in groups. After `--space`, it shows only what that space uses."""

from copy import copy
from itertools import pairwise
from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMANDS = {
    "From documents to facts": "extract graph train score data",
    "Search and registry": "tune registry doctor",
    "Marked pairs": "teach predict",
    "Handing a model on": "export serve",
    "The papers": "reproduce evaluate",
}
OPTIONS = {  # by the names of the commands' parameters; all others come first
    "Reading": "given_entities entities types columns none_label all_pairs skip_bad_rows",
    "A teacher": "teacher teacher_model budget labels",
    "Episodes and word vectors": "split way shot queries batch vectors",
    "Search": "trials time name resume retry_failed model_name promote",
    "Machines": "workers threads device gpus_per_worker concurrent storage",
    "General": "method_file seed home overwrite as_json help",
}
_EPISODES = "split way shot queries batch steps"
_OF_EXTRACTOR = "facts relations teacher teacher_model budget labels"
_SPACES = {  # the options that a space does without, and what --data and --from are to it
    "extractor": (
        f"{_EPISODES} vectors all_pairs",
        "Annotated texts, or with --facts or --teacher any documents",
        "The extractor or hub encoder to start from",
    ),
    "finetune": (
        f"{_EPISODES} vectors {_OF_EXTRACTOR}",
        "Labelled pairs or annotated texts",
        "The model or hub encoder to start from",
    ),
    "distill": (
        f"{_EPISODES} all_pairs {_OF_EXTRACTOR}",
        "Pairs, which need no labels",
        "The taught model to learn from",
    ),
}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [word for argument in args for word in argument.split("=", 1)]
        ctx.meta["space"] = dict(pairwise(words)).get("--space", "").lower()
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        shown, space = {param.name: copy(param) for param in self.get_params(ctx)}, ctx.meta["space"]
        if space in _SPACES:
            unused, data, start = _SPACES[space]
            helps = {"data": f"{data}: a file, or a folder of them.", "start": f"{start}.", "starts": f"{start}."}
            helps |= {"space": f"{space}.", "changes": f"Change a setting, such as {space}.passes=10. Repeatable."}
            shown = {name: param for name, param in shown.items() if name not in unused.split()}
            for name in helps.keys() & shown.keys():
                vars(shown[name])["help"] = helps[name]
        rows = {name: row for name, param in shown.items() if (row := param.get_help_record(ctx))}
        searches = "trials" in rows  # another command's --name is no search's
        _write_groups(formatter, rows, "Options", OPTIONS | ({} if searches else {"Search": ""}))


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = {name: (name, (command.help or "").partition("\n")[0]) for name, command in self.commands.items()}
        _write_groups(formatter, rows, "Commands", COMMANDS if "extract" in rows else {})


def _write_groups(formatter: Any, rows: dict[Any, tuple[str, str]], others: str, groups: dict[str, str]) -> None:
    sections = {title: [rows.pop(name) for name in names.split() if name in rows] for title, names in groups.items()}
    for title, listed in {others: [*rows.values()], **sections}.items():
        if listed:
            with formatter.section(title):
                formatter.write_dl(listed)
