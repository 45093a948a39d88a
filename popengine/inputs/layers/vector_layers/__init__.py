"""Vector layers, read into the columns that their kind names."""

# ruff: noqa: F401
from popengine.inputs.layers.vector_layers.frames import read_features
from popengine.inputs.layers.vector_layers.layer_files import read_layer
from popengine.inputs.layers.vector_layers.stream import FeatureStream
