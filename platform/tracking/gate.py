"""The promotion gate, and the record of every move of `champion`."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import numpy as np

from platform.tracking.store import Store
from platform.tracking.versions import aliased
from trainables.classifier import Classifier, OutsideMethodError
from trainables.data.corpus import Corpus
from trainables.data.episodes import Pool
from trainables.evaluation.episodic import Score, mean_accuracy

FORMAT = 1  # of the JSON in the `gate` and `move.N` tags
_TERMS = {"data_hash": "data", "split_hash": "split", "evaluation": "evaluation settings"}


@dataclass(frozen=True)
class Move:
    version: int
    previous: int | None
    time: str
    reason: str


@dataclass(frozen=True)
class Contest:
    """A challenger's meeting with the champion of its day. Accuracies are (mean over settings, ci95)."""

    wins: bool
    reason: str
    measured_on: str
    challenger: tuple[float, float]
    champion_version: int | None = None
    champion: tuple[float, float] | None = None
    gain: tuple[float, float, float] | None = None  # and its 95% interval, bootstrapped over relations

    def to_tag(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_tag(cls, tag: str) -> "Contest":
        return cls(**{key: value for key, value in json.loads(tag).items() if key != "format"})


def moves(store: Store, name: str) -> list[Move]:
    """Oldest first."""
    tags = store.client.get_registered_model(name).tags
    records = (json.loads(tags[key]) for key in sorted(tags) if key.startswith("move."))
    return [Move(record["version"], record["previous"], record["time"], record["reason"]) for record in records]


def set_champion(store: Store, name: str, version: int | str, reason: str) -> None:
    """Make a version champion, and record when and why. The record comes first, so a crash never loses it."""
    with store.lock():
        previous, past = aliased(store, name, "champion"), moves(store, name)
        if previous == int(version):
            return
        cut_short = bool(past) and (past[-1].version, past[-1].previous) == (int(version), previous)
        move = Move(int(version), previous, datetime.now(UTC).isoformat(timespec="seconds"), reason[:2000])
        key = f"move.{len(past) + (not cut_short):06}"
        store.client.set_registered_model_tag(
            name, key, json.dumps({"format": FORMAT, **asdict(move)}, ensure_ascii=False)
        )
        store.client.set_registered_model_alias(name, "champion", str(version))


def contest(store: Store, name: str, version: int, challenger: Classifier, corpus: Corpus, pool: Pool) -> Contest:
    """Score a version and the champion on the same episodes. Hold the store's lock until the result is acted on."""
    evaluation = challenger.config.evaluation

    def scores(classifier: Classifier) -> list[Score]:
        return classifier.evaluator(corpus, pool).scores(evaluation, evaluation.final_episodes)

    ours = scores(challenger)
    measured_on = (
        f"mean of {'/'.join(score.key for score in ours)}, {challenger.origin['split']['name']} split, "
        f"{pool.name}, {evaluation.final_episodes:,} episodes each"
    )
    reigning = aliased(store, name, "champion")
    if reigning in (None, version):
        return Contest(True, "it is the first", measured_on, mean_accuracy(ours))
    mine, theirs = (store.client.get_model_version(name, str(number)).tags for number in (version, reigning))
    if differences := [term for tag, term in _TERMS.items() if mine.get(tag) != theirs.get(tag)]:
        reason = f"it cannot compete with version {reigning}, which has other {' and '.join(differences)}"
        return Contest(False, reason, measured_on, mean_accuracy(ours), reigning)

    try:
        champions = scores(store.load(f"models:/{name}/{reigning}"))
    except OutsideMethodError:
        reason = f"it cannot compete with version {reigning} unless RELATUNE_METHOD_FILE names the file of its method"
        return Contest(False, reason, measured_on, mean_accuracy(ours), reigning)
    gain = mean_accuracy(ours)[0] - mean_accuracy(champions)[0]
    low, high = gain_interval(ours, champions)
    reason = f"{gain:+.2f} points against version {reigning} (95%: {low:+.2f} to {high:+.2f}"
    reason += f"{', within noise' if low <= 0 <= high else ''}; {measured_on})"
    return Contest(
        gain > 0, reason, measured_on, mean_accuracy(ours), reigning, mean_accuracy(champions), (gain, low, high)
    )


def gain_interval(ours: list[Score], theirs: list[Score]) -> tuple[float, float]:
    """Resamples relations, since another draw of relations moves a result far more than another draw of episodes."""
    gains: dict[str, list[float]] = {}
    for our, their in zip(ours, theirs, strict=True):
        for relation, accuracy in our.by_relation.items():
            gains.setdefault(relation, []).append(accuracy - their.by_relation[relation])
    means = [np.mean(values) for values in gains.values()]
    low, high = np.percentile(np.random.default_rng(0).choice(means, (10_000, len(means))).mean(axis=1), [2.5, 97.5])
    return float(low), float(high)
