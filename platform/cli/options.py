"""The options that several commands take."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from trainables.support.errors import InputError

DEFAULT_HOME = Path("relatune-runs")


def probability(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise BadParameter(f"--threshold takes a number from 0 to 1, not {value:g}.")
    return value


SPACE = Option("--space", help="A space, such as apn_lw_jrl, finetune or extractor, or a Python file with SPACE.")
DATA = Option(
    envvar="RELATUNE_DATA",
    show_default=False,
    help="sample (the default), fewrel, a folder of FewRel's files, a file of your own, or a graph.",
)
WORKERS = Option(min=1, envvar="RELATUNE_WORKERS", help="Ray Train workers that share each training step.")

SpaceName = Annotated[str, SPACE]
Data = Annotated[str, DATA]
Workers = Annotated[int, WORKERS]
VectorSource = Annotated[
    str | None,
    Option(
        "--vectors",
        envvar="RELATUNE_VECTORS",
        help="glove, random, or a GloVe-format file. Default: glove, but random for the sample.",
    ),
]
SplitName = Annotated[
    str | None,
    Option("--split", help="paper, official, dev, auto, or a JSON file. Default: paper for FewRel, else auto."),
]
ColumnNames = Annotated[
    str | None, Option(help="Your table's own column names, such as text=Satz,relation=Typ,head=Von,tail=Nach.")
]
SkipBadRows = Annotated[bool, Option("--skip-bad-rows", help="Count bad rows and go on without them.")]
Seed = Annotated[int | None, Option(min=0, max=2**31 - 1, help="Seeds every random choice.")]
Steps = Annotated[int | None, Option(min=1, help="Training steps, at the space's default way.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, such as loss.margin=0.8. Repeatable."),
]
Storage = Annotated[
    str | None,
    Option(envvar="RELATUNE_STORAGE", help="For checkpoints: a folder or s3:// URI that every machine reaches."),
]
GpusPerWorker = Annotated[
    float | None,
    Option(
        min=0,
        max=1,
        envvar="RELATUNE_GPUS_PER_WORKER",
        help="0 for CPUs; a fraction packs one-worker trials onto a GPU. Default: 1 if this machine has a GPU.",
    ),
]
Model = Annotated[str, Option(help="A saved folder, starter, or an MLflow URI such as models:/fewrel-paper@champion.")]
MethodFile = Annotated[
    Path | None,
    Option(envvar="RELATUNE_METHOD_FILE", help="For a model of your own method: the Python file that defines it."),
]
TestNoneLabel = Annotated[
    str | None,
    Option(metavar="LABEL", help="The file's label for no relation. Default: the model's own, else no_relation."),
]
NoneLabel = Annotated[str | None, Option(metavar="LABEL", help="The label of your examples that express no relation.")]
AllPairs = Annotated[
    bool | None,
    Option(
        "--all-pairs/--no-all-pairs",
        help="In annotated texts, learn every other pair of a sentence's entities as none. Default: yes.",
        show_default=False,
    ),
]
ValFile = Annotated[
    str | None, Option(metavar="FILE", help="On your own data: what to validate on. Default: folds of --data.")
]
TestFile = Annotated[str | None, Option(metavar="FILE", help="On your own data: what to score the final model on.")]
Threshold = Annotated[
    float | None,
    Option(
        parser=probability,
        metavar="SCORE",
        help="The least score of a relation, from 0 to 1. Default: the model's own.",
    ),
]
DataWorkers = Annotated[
    int | None, Option("--workers", min=1, help="Share the work among this many processes, on Ray Data.")
]
Relations = Annotated[
    Path | None, Option(metavar="FILE", help="Look for the relations that this table names and describes.")
]
Facts = Annotated[
    str | None,
    Option(
        metavar="TABLE", help="Known facts, with the columns head, relation and tail. The texts then need no marks."
    ),
]
RelationTable = Annotated[
    str | None,
    Option(
        "--relations", metavar="FILE", help="For extractor: a table that describes relations, or makes them symmetric."
    ),
]
TeacherName = Annotated[
    str | None,
    Option(
        metavar="T",
        help="For extractor: what labels a sample of --data. A model, an entailment model on the hub, "
        "or the URL of an OpenAI-compatible server, whose key is read from OPENAI_API_KEY.",
    ),
]
TeacherModel = Annotated[
    str | None, Option(metavar="NAME", help="Which of that server's models. Default: its only one.")
]
Budget = Annotated[
    int | None, Option(min=1, help="The most calls to the teacher. Default: 300, or 1,000 to an entailment model.")
]
LabelsFile = Annotated[
    Path | None, Option(metavar="FILE", help="The CSV file for the teacher's labels. Default: a name that it prints.")
]
SpacyPipeline = Annotated[str | None, Option(metavar="spacy:NAME", help="Use the entities of a spaCy pipeline.")]
SpacyTypes = Annotated[
    str | None, Option(help="With --entities, the labels to keep and their names, such as PERSON=person,ORG.")
]
TextColumn = Annotated[str | None, Option(help="A table's column of text, such as text=Body.")]
SkipBadFiles = Annotated[bool, Option("--skip-bad-rows", help="Go on past bad rows and unreadable files.")]
Device = Annotated[str, Option(help="Where the model runs: cpu, or a GPU such as cuda.")]
GivenEntities = Annotated[bool, Option("--given-entities", help="Use the entities that are marked in the input.")]
Home = Annotated[Path, Option(envvar="RELATUNE_HOME", help="Holds the MLflow store, the journals and checkpoints.")]
UnusedSeed = Annotated[int | None, Option(hidden=True)]  # every command takes --seed, even one that it cannot change
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace a file of your own, or another model, that is where the output goes.")
]
CountsAsJson = Annotated[bool, Option("--json", help="With --out, print the counts as one JSON object.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output, and nothing else.")]


def spacy_entities(entities: str | None, types: str | None, given_entities: bool) -> tuple[str | None, dict[str, str]]:
    """Return the pipeline that `--entities` names, and the names that `--types` gives to its labels."""
    if entities and (given_entities or not entities.startswith("spacy:")):
        raise InputError("Give --entities spacy:NAME, such as spacy:en_core_web_sm, or else --given-entities.")
    if types and not entities:
        raise InputError("--types renames the labels of --entities spacy:NAME.")
    named = (part.partition("=") for part in (types or "").split(",") if part.strip())
    return entities and entities.removeprefix("spacy:"), {
        old.strip(): new.strip() or old.strip() for old, _, new in named
    }


def home_of(given: str | Path | None) -> Path:
    """Return what `--home` would come to."""
    return Path(given or os.environ.get("RELATUNE_HOME") or DEFAULT_HOME)


def home_option(home: Path) -> list[str]:
    """Return the words that a command printed for the user needs in order to find this home."""
    return [] if home.expanduser().resolve() == home_of(None).expanduser().resolve() else ["--home", str(home)]


def anchored(model: str) -> str:
    """Make a model's folder absolute, so that it means the same from elsewhere. Other names stay as they are."""
    folder = Path(model).expanduser()
    return str(folder.resolve()) if folder.is_dir() else model


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise BadParameter(f"{text!r} is not a length of time such as 90s, 20m or 8h.")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]
Host = Annotated[str, Option(help="Any but loopback needs a token in RELATUNE_TOKEN.")]


def token() -> str | None:
    return os.environ.get("RELATUNE_TOKEN", "").strip() or None
