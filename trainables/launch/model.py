"""The MLflow model: answers requests with the `Classifier` saved beside it. docs/reference/http.md describes them."""

import json
from functools import lru_cache
from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType, Array
from pandas import DataFrame

from trainables.classifier import Classifier
from trainables.errors import InputError

MOST_SENTENCES = 10_000  # of a request
_REMEMBERED_SUPPORTS = 8

# One array column makes MLflow keep a request as one row. `sentences` is none, or MLflow would pad each to the longest.
SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec(AnyType(), "sentences"), ColSpec(Array(AnyType()), "support", required=False)]),
    outputs=Schema(
        [
            ColSpec("string", "relation", required=False),
            ColSpec("double", "score"),
            ColSpec(AnyType(), "top", required=False),
            ColSpec("string", "nearest", required=False),
        ]
    ),
    params=ParamSchema(
        [
            ParamSpec("top", "long", 1),
            ParamSpec("allow_none", "boolean", False),
            ParamSpec("nearest", "boolean", False),
            ParamSpec("none_label", "string", ""),
        ]
    ),
)


class ServedClassifier(PythonModel):
    """What `mlflow models serve` runs."""

    _skip_type_hint_validation = True  # `SIGNATURE` says what a request holds

    def load_context(self, context: PythonModelContext) -> None:
        self.classifier = Classifier.load(context.artifacts["classifier"])
        self.taught = lru_cache(_REMEMBERED_SUPPORTS)(self._teach)

    def _teach(self, support: str, none_label: str) -> Classifier:
        """A request's support set takes the place of the model's own, for that request alone."""
        own = list(self.classifier.examples.counts)
        return self.classifier.teach(json.loads(support), remove=own, none_label=none_label or None)

    def predict(self, context: PythonModelContext, model_input: DataFrame, params: Any = None) -> list[dict[str, Any]]:
        try:
            return self._answer(model_input, **params)
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _answer(self, request: DataFrame, none_label: str, **options: Any) -> list[dict[str, Any]]:
        if len(request) != 1:
            raise InputError('Send one request, as {"inputs": {"sentences": [...], "support": [...]}}.')
        sentences, support = request.iloc[0]["sentences"], request.iloc[0].get("support")
        if isinstance(sentences, list) and len(sentences) > MOST_SENTENCES:
            raise InputError(f"A request takes {MOST_SENTENCES:,} sentences, and this one has {len(sentences):,}.")
        if support is None and none_label:
            raise InputError("none_label names a label of the request's support set, and there is none.")
        classifier = self.classifier
        if support is not None:
            classifier = self.taught(json.dumps(list(support), default=lambda array: array.tolist()), none_label)
        return [prediction.as_json() for prediction in classifier.predict(sentences, **options)]


set_model(ServedClassifier())
