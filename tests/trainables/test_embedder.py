import torch

from tests.spaces import small_plan
from trainables.embedder import Embedder


def test_only_bulk_work_is_done_in_bf16():
    plan = small_plan("accurate")
    sentences = plan.task.texts.sentences.take(torch.arange(4))

    def vectors(precision, bulk):
        method = plan.task.build(plan.space.defaults.set({"encoder.precision": precision}))
        return Embedder(method, bulk=bulk).encode(sentences)["vector"]

    exact = vectors("float32", bulk=True)
    assert vectors("bf16", bulk=False).equal(exact) and not vectors("bf16", bulk=True).equal(exact)
