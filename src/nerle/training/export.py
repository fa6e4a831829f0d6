"""The tagger as an ONNX graph that names its weights without holding them."""

import logging
import warnings
from typing import Any

import onnx
import torch

from nerle.network.batch import Batch
from nerle.network.recurrent import ONNX_OPSET
from nerle.network.tagger import Tagger
from nerle.runtime.folder import WEIGHTS
from nerle.text.keys import MOST_AFFIXES
from nerle.text.phrases import PARTS


def export_graph(tagger: Tagger) -> bytes:
    """It depends only on the network's shape, so it can be made before any training."""
    time, pieces, words, characters = 7, 3, 5, 4
    shapes = [
        (time, pieces),
        (pieces,),
        (time + 1, pieces),
        (words,),
        (words,),
        (words, MOST_AFFIXES),
        (characters, words),
        (len(PARTS), time, pieces),
        (len(PARTS), time, pieces),
    ]
    example = Batch(*(torch.ones(shape, dtype=torch.int64) for shape in shapes))
    free = Batch(*(dict.fromkeys(range(array.ndim), torch.export.Dim.AUTO) for array in example))  # type: ignore[arg-type]
    # The exporter warns about its own internals and about libraries that are not installed.
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            tagger.eval(),
            (example,),
            dynamic_shapes=(free,),
            input_names=Batch._fields,
            output_names=["emissions"],
            opset_version=ONNX_OPSET,
            optimize=False,  # it would fold weights into constants; ONNX Runtime optimises on loading
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    weights = tagger.state_dict()
    for initializer in model.graph.initializer:
        if initializer.name in weights:
            initializer.ClearField("raw_data")
            initializer.data_location = onnx.TensorProto.EXTERNAL
            initializer.external_data.add(key="location", value=WEIGHTS)
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    for unused in [argument for argument in graph.input if argument.name not in used]:
        graph.input.remove(unused)  # so that tagging does not make it
    # The exporter's notes hold source paths of the machine that it ran on.
    noted: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in noted:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    serialised: bytes = model.SerializeToString()
    return serialised
