"""Few-shot methods, one paper a file."""

from trainables.methods.base import MethodConfig
from trainables.methods.gnn import GnnConfig
from trainables.methods.metanet import MetaNetConfig
from trainables.methods.mlman import MlmanConfig
from trainables.methods.proto_hatt import HattConfig
from trainables.methods.prototypical import PrototypicalConfig
from trainables.methods.snail import SnailConfig

BUILT_IN: tuple[type[MethodConfig], ...] = (
    PrototypicalConfig,
    HattConfig,
    GnnConfig,
    SnailConfig,
    MetaNetConfig,
    MlmanConfig,
)
METHODS = {method.kind: method for method in BUILT_IN}  # and those of the files that the user has named
