"""Word vectors for a student, from its teacher."""

import hashlib
from collections.abc import Collection

import torch
from torch.nn.functional import embedding_bag, normalize

from trainables.classifier import Classifier
from trainables.features.backbones import Backbone
from trainables.features.pieces import PieceFeaturizer
from trainables.features.vectors import Vectors
from trainables.features.words import RESERVED

WIDTH = 128
_COMMONEST = 40_000  # of a tokenizer's pieces, which it numbers roughly by frequency
_WORD_STARTS = "▁Ġ"  # how SentencePiece and byte-level tokenizers mark a word's first piece


def vectors_from(teacher: Classifier, words: Collection[str]) -> Vectors:
    """A CNN's own. Of a transformer, each word's mean piece, on the principal components of all words.

    Besides the `words`, each piece that is a word has a vector, so that the student can read text beyond its own.
    """
    pretrained, weights = teacher.pretrained, teacher.method.state_dict()
    if isinstance(pretrained, Vectors):
        return Vectors(pretrained.words, weights["encoder.words.weight"][RESERVED:].cpu().numpy(), pretrained.hash)
    assert isinstance(pretrained, Backbone)
    backbone = pretrained.network() if pretrained.frozen else teacher.method.get_submodule("encoder.backbone")
    table = backbone.get_input_embeddings().weight.detach().cpu()  # type: ignore[operator]
    splitter = PieceFeaturizer(pretrained.tokenizer, 0, marks=False).splitter
    pieces = (piece.lstrip(_WORD_STARTS) for piece, number in splitter.get_vocab().items() if number < _COMMONEST)
    ordered = sorted({*words, *(piece.lower() for piece in pieces if piece.isalpha())})
    split = [own.ids for own in splitter.encode_batch(ordered, add_special_tokens=False)]
    sizes = torch.tensor([len(own) for own in split])
    means = normalize(embedding_bag(torch.tensor([n for own in split for n in own]), table, sizes.cumsum(0) - sizes))
    centred = means - means.mean(dim=0)
    reduced = centred @ torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -WIDTH:]
    return Vectors(ordered, reduced.numpy(), hashlib.sha256(f"{pretrained.hash} {ordered!a}".encode()).hexdigest())
