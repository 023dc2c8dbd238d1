"""Few-shot methods, one paper a file. Importing one makes it known."""

from trainables.methods import (  # noqa: F401
    bert_pair,
    contrastive,
    cteg,
    gnn,
    metanet,
    mlman,
    proto_hatt,
    prototypical,
    simple_fsre,
    snail,
    wide,
)
from trainables.methods.base import METHODS as METHODS
from trainables.methods.base import Method, MethodConfig, VectorMethod

__all__ = ["Method", "MethodConfig", "VectorMethod"]
