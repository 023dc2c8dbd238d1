"""Which of a search's settings mattered."""

import warnings

import optuna

from platform.runs.records import FEWEST_FOR_IMPORTANCES
from platform.search.journal import Journal


def importances(journal: Journal) -> dict[str, float]:
    """Optuna's PED-ANOVA for reaching the best quarter of the trials, or nothing when they are too few.

    Optuna leaves out stopped trials, which are most of the bad ones, so here they count with their best accuracy.
    """
    study = optuna.create_study(direction="maximize")
    for frozen in journal.study.trials:
        trial = journal.trials.get(frozen.number)
        if trial and trial.best and trial.state in ("complete", "stopped"):
            varied = {key: span for key, span in frozen.distributions.items() if not span.single()}
            params = {key: frozen.params[key] for key in varied}
            study.add_trial(optuna.trial.create_trial(params=params, distributions=varied, value=trial.best.accuracy))
    if len(study.trials) < FEWEST_FOR_IMPORTANCES or not study.trials[0].params:
        return {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)
