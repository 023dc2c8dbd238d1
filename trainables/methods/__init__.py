"""Few-shot methods, one paper a file."""

from trainables.methods.base import MethodConfig
from trainables.methods.prototypical import PrototypicalConfig

METHODS: dict[str, type[MethodConfig]] = {method.kind: method for method in (PrototypicalConfig,)}
