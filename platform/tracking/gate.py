"""The promotion gate: a challenger and the champion, scored on the same episodes."""

import numpy as np

from platform.runs.registry import Contest
from platform.tracking.store import Store
from platform.tracking.versions import aliased
from trainables.classifier import Classifier
from trainables.data.corpus import Corpus
from trainables.data.episodes import Pool
from trainables.evaluation.metrics import Score, mean_accuracy
from trainables.methods.outside import OutsideMethodError

_TERMS = {"data_hash": "data", "split_hash": "split", "evaluation": "evaluation settings"}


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
