"""Writes the network into the package, with 8-bit weights."""

import gzip
import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from obedience_guard.objections.network import model as shipped
from training.network.encoder import Encoder

INPUTS = ["tokens", "roles", "links"]


def export(network: Encoder, tokenizer_json: str) -> None:
    folder = Path(shipped.__file__).parent
    sample = tuple(torch.ones((1, 40), dtype=torch.long) for _ in INPUTS)
    with tempfile.TemporaryDirectory() as work:
        exact = Path(work) / "exact.onnx"
        lengths = {name: {1: "length"} for name in INPUTS}
        torch.onnx.export(
            network.eval(), sample, exact, input_names=INPUTS, dynamic_axes=lengths, dynamo=False
        )
        graph = onnx.load(exact)
    # A weight that is used twice is reached through a copy, which would keep it from being made small.
    copies = {node.output[0]: node.input[0] for node in graph.graph.node if node.op_type == "Identity"}
    for node in graph.graph.node:
        node.input[:] = [copies.get(name, name) for name in node.input]
        node.doc_string = ""  # it would hold this machine's paths
    for node in [node for node in graph.graph.node if node.op_type == "Identity"]:
        graph.graph.node.remove(node)
    # With the full range, processors that lack VNNI overflow and give other answers.
    quantize_dynamic(graph, folder / shipped.MODEL_FILE, per_channel=True, reduce_range=True)
    (folder / shipped.TOKENIZER_FILE).write_bytes(gzip.compress(tokenizer_json.encode(), mtime=0))
