"""Encoders turn a sentence and its entity pair into a vector."""

from trainables.encoders.base import EncoderConfig
from trainables.encoders.cnn import CnnConfig
from trainables.encoders.frozen import FrozenConfig
from trainables.encoders.gated import GatedConfig
from trainables.encoders.transformer import TransformerConfig

ENCODERS: dict[str, type[EncoderConfig]] = {
    encoder.kind: encoder for encoder in (CnnConfig, TransformerConfig, GatedConfig, FrozenConfig)
}
