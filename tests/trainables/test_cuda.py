"""These need none of Ray, Optuna and MLflow, so they run on a bare GPU machine."""

import pytest
import torch
from torch import distributed, multiprocessing
from torch.testing import assert_close

from benchmarks.gpu import made_up_data
from benchmarks.gpu_transformer import made_up_pieces
from platform.search.preparing import make_recipe
from relatune.starters.weights import untrained_extractor
from search_spaces import SPACES
from tests.extraction import annotated, stories, write_lines
from tests.spaces import EPISODIC, small_plan, tiny_bert
from trainables.data.rng import EpisodeRng
from trainables.data.sample import sample_corpus
from trainables.data.splits import choose_split
from trainables.data.tensors import Texts
from trainables.features.backbones import Backbone
from trainables.features.vectors import load_vectors
from trainables.features.words import corpus_words
from trainables.launch.remote_call import local_device
from trainables.models.classifier.classifier import Classifier
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.recipes.cross_validation import fit
from trainables.recipes.episodic.outcome import final_scores, with_embedder
from trainables.recipes.recipe import DataOptions
from trainables.support.distributed import ProcessGroup
from trainables.support.offload import offloading
from trainables.training.config import Config
from trainables.training.dataset import Dataset
from trainables.training.history import UNCAPTURED
from trainables.training.loop import Worker, train
from trainables.training.step import Step
from trainables.training.tasks import EpisodicTask

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
CUDA = torch.device("cuda")
CONFIG = Config().set(
    {"method.label": "words", "loss.triplets": "sample", "training.steps": 60, "training.validations": 2}
)


@pytest.fixture(scope="module")
def dataset():
    corpus = sample_corpus()
    return Dataset("sample", corpus, choose_split(None, corpus.relations), load_vectors("random", corpus_words(corpus)))


def test_episodes_are_those_of_the_cpu(dataset):
    pool, numbers = dataset.pool("train"), torch.arange(50)
    assert (
        pool.to(CUDA)
        .draw(EpisodeRng(7, numbers.to(CUDA)), 20, 5, 5)
        .rows.cpu()
        .equal(pool.draw(EpisodeRng(7, numbers), 20, 5, 5).rows)
    )


def test_the_captured_step_is_the_cpus_and_never_synchronises(dataset, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    task = dataset.task(CONFIG)
    cpu, gpu = (Step(CONFIG.build(task.pretrained).to(on), CONFIG, task.to(on)) for on in (torch.device("cpu"), CUDA))
    replay = gpu.captured()
    assert replay is not gpu
    torch.cuda.set_sync_debug_mode("error")
    try:
        for take_step in (replay, gpu, replay, cpu, cpu, cpu):
            take_step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_close(gpu.method.state_dict(), cpu.method.state_dict(), check_device=False, rtol=0, atol=1e-3)


@pytest.mark.parametrize("precision", ["float32", "bf16"])
def test_a_model_trained_on_a_gpu_scores_the_same_on_a_cpu(dataset, tmp_path, precision):
    config = CONFIG.set({"encoder.precision": precision})
    task = dataset.task(config)
    run = train(config, task, lambda history: None, device=CUDA)
    TorchClassifier.from_weights(config, run.latest, task.pretrained, dataset, {}).save(tmp_path)
    score = Classifier.load(tmp_path).evaluator(dataset.corpus, task.select).score(5, 5, 5, config.evaluation.episodes)
    assert score.accuracy > 60 and score.accuracy == pytest.approx(run.history[-1].metrics["5w5s"], abs=0.3)


def test_a_model_loaded_onto_a_gpu_gives_the_cpus_answers(dataset, tmp_path):
    task, instances = dataset.task(CONFIG), list(dataset.corpus)
    run = train(CONFIG, task, lambda history: None)
    TorchClassifier.from_weights(CONFIG, run.latest, task.pretrained, dataset, {}).teach(instances[:300:6]).save(
        tmp_path
    )
    cpu, gpu = (
        Classifier.load(tmp_path, device=on).predict(instances[1:300:6], nearest=True) for on in ("cpu", "cuda")
    )
    assert [answer.relation for answer in gpu] == [answer.relation for answer in cpu]
    assert [answer.score for answer in gpu] == pytest.approx([answer.score for answer in cpu], abs=0.02)


def test_offloaded_scoring_uses_the_gpu_and_leaves_the_model_on_the_cpu(dataset):
    task = dataset.task(CONFIG)
    model = TorchClassifier.from_weights(
        CONFIG, train(CONFIG, task, lambda history: None).latest, task.pretrained, dataset, {}
    )
    scoring = model, final_scores, task.texts, task.select, CONFIG.evaluation
    with offloading(local_device(1)):
        device, scores = with_embedder(model, lambda embedder: embedder.device), with_embedder(*scoring)
    assert device.type == "cuda" and not any(parameter.is_cuda for parameter in model.method.parameters())
    assert [s.accuracy for s in scores] == pytest.approx([s.accuracy for s in with_embedder(*scoring)], abs=0.3)


def nccl_worker(rank, task, folder):
    torch.cuda.set_device(rank)
    distributed.init_process_group("nccl", f"file://{folder}/group", rank=rank, world_size=2)
    run = train(CONFIG, task, lambda history: None, group=ProcessGroup.current(), device=torch.device("cuda", rank))
    (folder / f"{rank}").write_text(str(run.history[-1].metrics["loss"]))
    distributed.destroy_process_group()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA GPUs")
def test_two_nccl_workers_learn_what_one_does(dataset, tmp_path):
    task = dataset.task(CONFIG)
    multiprocessing.spawn(nccl_worker, (task, tmp_path), nprocs=2)
    alone = train(CONFIG, task, lambda history: None, device=CUDA).history[-1].metrics["loss"]
    assert [float((tmp_path / f"{rank}").read_text()) for rank in (0, 1)] == pytest.approx([alone] * 2, rel=0.01)


@pytest.mark.parametrize("space", ["accurate", "cteg"])
def test_a_transformers_loss_is_the_cpus_and_close_to_it_in_bf16(space):
    pytest.importorskip("transformers")
    backbone, pool = Backbone({"model_type": "bert", "num_hidden_layers": 2}, "", {}, ""), made_up_data()[1]
    texts, losses = Texts(made_up_pieces(len(pool.rows)), made_up_pieces(len(pool.names))), []
    for device, precision in ((torch.device("cpu"), "float32"), (CUDA, "float32"), (CUDA, "bf16")):
        config = SPACES[space].defaults.set({"encoder.precision": precision})
        step = Step(config.build(backbone).to(device), config, EpisodicTask(backbone, texts, pool, pool).to(device))
        step()
        losses.append(step.take_means(1)["loss"])
    assert losses[1] == pytest.approx(losses[0], rel=1e-2) and losses[2] == pytest.approx(losses[0], rel=0.15)


@pytest.mark.parametrize("space", EPISODIC)
def test_every_space_trains_as_on_a_cpu(space):
    recipe = small_plan(space, steps=4)
    cpu, gpu = (
        train(recipe.space.defaults, recipe.task, lambda history: None, device=on).history[-1].metrics
        for on in (torch.device("cpu"), CUDA)
    )
    assert UNCAPTURED not in gpu and gpu["loss"] == pytest.approx(cpu["loss"], rel=0.05)


def concluded_on_a_gpu(space, changes, data, start):
    recipe = make_recipe(space, changes, DataOptions(str(data)), starts=["start"], load=lambda *_: start)
    config, worker = recipe.space.defaults, Worker(lambda history: None, CUDA)
    with offloading(local_device(1)):
        return recipe.conclude(config, fit(config, recipe.task, worker), lambda *run: fit(*run, worker).latest)


@pytest.mark.parametrize("rows", [annotated, stories])
def test_an_extractor_trains_on_a_gpu_and_finds_the_same_on_a_cpu(rows, tmp_path):
    changes = {"extractor.passes": 12, "optimizer.lr": 2e-3}
    data, start = write_lines(tmp_path / "train.jsonl", rows(60)), untrained_extractor(tiny_bert())
    outcome = concluded_on_a_gpu("extractor", changes, data, start)
    assert outcome.trained and outcome.val.summary.f1 > 60
    outcome.model.save(tmp_path / "model")
    texts = [document.text for document in outcome.model.texts.documents]
    cpu, gpu = (type(start).load(tmp_path / "model", on).extract(texts) for on in ("cpu", "cuda"))
    assert cpu and gpu == [row | {"score": pytest.approx(row["score"], abs=2e-3)} for row in cpu]


@pytest.mark.parametrize("encoder", ["apn_lw_jrl", "accurate"])
def test_a_classifier_is_fine_tuned_and_distilled_on_a_gpu(encoder, tmp_path):
    recipe, data = small_plan(encoder), write_lines(tmp_path / "train.jsonl", annotated(90))
    start = recipe.conclude(config := recipe.space.defaults, train(config, recipe.task, lambda history: None)).model
    tuned = concluded_on_a_gpu("finetune", {}, data, start)
    assert tuned.val.summary.f1 > 60
    unlabelled = write_lines(tmp_path / "more.jsonl", annotated(400, seed=1))
    assert concluded_on_a_gpu("distill", {}, unlabelled, tuned.model).agreement > 80
