"""Builds an ONNX graph from a checkpoint, which spares installing gigabytes of PyTorch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from bench.support import Floats

_OPSET = 23  # The first with Attention.


class Graph:
    """A graph under construction. Each operation returns the name of its result."""

    def __init__(self, repository: str) -> None:
        self.weights: dict[str, Floats] = load_file(
            hf_hub_download(repository, "model.safetensors")
        )
        self.config = json.loads(Path(hf_hub_download(repository, "config.json")).read_bytes())
        self._name = repository
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def apply(self, operator: str, *inputs: str | Floats, **attributes: Any) -> str:
        result = f"value{len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(onnx.helper.make_node(operator, names, [result], **attributes))
        return result

    def _constant(self, array: Floats) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(onnx.numpy_helper.from_array(array, name))
        return name

    def model(self, inputs: Sequence[onnx.ValueInfoProto], output: str) -> bytes:
        """The content of an ONNX file."""
        outputs = [onnx.helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
        model = onnx.helper.make_model_gen_version(
            onnx.helper.make_graph(self._nodes, self._name, inputs, outputs, self._constants),
            opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
        )
        return bytes(model.SerializeToString())
