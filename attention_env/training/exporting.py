"""A network as an ONNX model that states its observation layout, and back."""

import io
import json
import os
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from attention_env.errors import InputError
from attention_env.observer import layout
from attention_env.observer.observation import Observation
from attention_env.output import refuse_existing, replacing
from attention_env.policies.trained import METADATA_KEY, OnnxPolicy, layout_facts
from attention_env.scenario import Spec
from attention_env.training.features import Grid
from attention_env.training.network import SetNetwork

_PREFIX = "network."  # of the weights' names in the model


def serialise(network: SetNetwork, **facts: object) -> bytes:
    """The ONNX model, for any number of scenes, slots, cells and pieces of scenery. `facts` are stored with it."""
    spec = Spec(slots=2, scenery_slots=2)
    inputs = (*(torch.zeros(2, *shape) for shape in layout.shapes(spec).values()), *Grid.of(spec.scene.grid))
    counted = {"cells": "cells", "mask": "slots", "scenery": "pieces", "tracks": "slots", "scores": "choices"}
    sizes = {key: {0: "scenes", 1: size} for key, size in counted.items()}
    traced: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Flat(network),
            inputs,
            traced,
            input_names=[*Observation._fields, *Grid._fields],
            output_names=["scores"],
            dynamic_axes=sizes | {"gaze": {0: "scenes"}} | {side: {0: side} for side in Grid._fields},
            opset_version=18,
            do_constant_folding=False,  # it would rename the weights
            dynamo=False,  # the newer exporter takes half a minute over this network
        )
    model = onnx.load_from_string(traced.getvalue())
    facts = layout_facts() | {"network": network.settings} | facts
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(facts)})
    return bytes(model.SerializeToString())


def export(network: SetNetwork, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a network as a policy file that runs without torch."""
    refuse_existing(Path(path), overwrite=overwrite)
    with replacing(Path(path)) as partial:
        partial.write_bytes(serialise(network))


def read_network(model: bytes, **changes: object) -> SetNetwork:
    """The network in an exported model, with any of its settings changed."""
    facts = OnnxPolicy("", Spec(slots=1), model).facts
    stored = [each for each in onnx.load_from_string(model).graph.initializer if each.name.startswith(_PREFIX)]
    try:
        network = SetNetwork(**facts["network"] | changes)
        network.load_state_dict(
            {each.name[len(_PREFIX) :]: torch.tensor(numpy_helper.to_array(each)) for each in stored}
        )
    except (KeyError, TypeError, RuntimeError):
        raise InputError("its weights do not fit this version's network") from None
    return network


class _Flat(nn.Module):
    def __init__(self, network: SetNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: Tensor) -> Tensor:
        *observation, columns, rows = inputs
        return self.network.forward(dict(zip(Observation._fields, observation, strict=True)), Grid(columns, rows))
