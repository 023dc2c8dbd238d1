"""The MLflow model: answers requests with the `Classifier` saved beside it."""

from mlflow.models import ModelSignature, set_model
from mlflow.pyfunc import PythonModel, PythonModelContext
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType, Array

from trainables.classifier import Classifier

SIGNATURE = ModelSignature(
    inputs=Schema([ColSpec(Array(AnyType()), "sentences"), ColSpec(Array(AnyType()), "support", required=False)]),
    outputs=Schema([ColSpec("string", "relation"), ColSpec("double", "score")]),
    params=ParamSchema([ParamSpec("top", "long", 1), ParamSpec("allow_none", "boolean", False)]),
)


class ServedClassifier(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.classifier = Classifier.load(context.artifacts["classifier"])

    def predict(self, context: PythonModelContext, model_input, params=None):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
        return self.classifier.predict(model_input["sentences"][0], **(params or {}))


set_model(ServedClassifier())
