"""Few-shot methods, one paper a file."""

from trainables.methods.base import Method, MethodConfig, VectorMethod
from trainables.methods.bert_pair import BertPairConfig
from trainables.methods.contrastive import ContrastiveConfig
from trainables.methods.cteg import CtegConfig
from trainables.methods.gnn import GnnConfig
from trainables.methods.metanet import MetaNetConfig
from trainables.methods.mlman import MlmanConfig
from trainables.methods.proto_hatt import HattConfig
from trainables.methods.prototypical import PrototypicalConfig
from trainables.methods.simple_fsre import SimpleFsreConfig
from trainables.methods.snail import SnailConfig

__all__ = ["Method", "MethodConfig", "VectorMethod"]

BUILT_IN: tuple[type[MethodConfig], ...] = (
    PrototypicalConfig,
    HattConfig,
    GnnConfig,
    SnailConfig,
    MetaNetConfig,
    MlmanConfig,
    CtegConfig,
    BertPairConfig,
    SimpleFsreConfig,
    ContrastiveConfig,
)
METHODS = {method.kind: method for method in BUILT_IN}  # and those of the files that the user has named
