"""Turns a model into graphs for ONNX Runtime, and checks them against it."""
