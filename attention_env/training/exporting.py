"""A network as an ONNX model that states its observation layout, and back."""

import copy
import io
import json
import os
import warnings
from typing import Any

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from attention_env.common.errors import InputError
from attention_env.common.output import expanded, refuse_existing, replacing
from attention_env.observer import layout
from attention_env.policies.trained import INPUTS, METADATA_KEY, OnnxPolicy, layout_facts
from attention_env.scenario import Spec
from attention_env.training.network import SetNetwork

_PREFIX = "network."  # of the weights' names in the model


def serialise(network: SetNetwork, **facts: object) -> bytes:
    """The ONNX model, for any number of scenes, slots and cells. `facts` are stored with it."""
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise InputError("Training has diverged: some weights are not finite. Lower the learning rate.")
    network, spec = copy.deepcopy(network).cpu(), Spec(slots=2)
    blank = {key: torch.zeros(2, *shape) for key, shape in layout.shapes(spec).items()}
    counted = {"own": {1: "candidates"}, "links": {1: "links", 2: "slots"}, "mask": {1: "slots"}}
    counted |= {"shared": {}, "scores": {1: "choices"}}
    traced: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Scorer(network),
            network.features(blank, spec.scene.grid)[: len(INPUTS)],
            traced,
            input_names=list(INPUTS),
            output_names=["scores"],
            dynamic_axes={name: {0: "scenes"} | sizes for name, sizes in counted.items()},
            opset_version=18,
            do_constant_folding=False,  # it would rename the weights
            dynamo=False,  # the newer exporter takes seconds, and this runs at every validation
        )
    model = onnx.load_from_string(traced.getvalue())
    facts = layout_facts() | {"format": network.version, "network": network.settings} | facts
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(facts)})
    return bytes(model.SerializeToString())


def export(network: SetNetwork, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a network as a policy file that runs without torch."""
    refuse_existing(path := expanded(path), overwrite=overwrite)
    with replacing(path, overwrite=overwrite) as partial:
        partial.write_bytes(serialise(network))


def read_network(model: bytes, **changes: object) -> SetNetwork:
    """The network in an exported model, with any of its settings changed."""
    facts = OnnxPolicy("", Spec(slots=1), model).facts
    stored = [each for each in onnx.load_from_string(model).graph.initializer if each.name.startswith(_PREFIX)]
    try:
        network = SetNetwork(**facts["network"] | changes, version=facts["format"])
        network.load_state_dict(
            {each.name[len(_PREFIX) :]: torch.tensor(numpy_helper.to_array(each)) for each in stored}
        )
    except (KeyError, TypeError, RuntimeError):
        raise InputError("The weights to start from do not fit this version's network.") from None
    return network


class _Scorer(nn.Module):
    def __init__(self, network: SetNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, own: Tensor, shared: Tensor, links: Tensor, mask: Tensor) -> Tensor:
        return self.network.score_candidates(own, shared, links, mask)[0]
