"""Writes the model in this folder, which tests use in the place of a real one. Needs `onnx` and `numpy`.

Each word's vector is 1 for its topic and 0 elsewhere, so a text's vector counts its words of each topic.
"""

import json
from pathlib import Path

import numpy
import onnx
from onnx import TensorProto, helper, numpy_helper

TOPICS = [
    ["dog", "puppy", "beagle", "pet"],
    ["car", "vehicle", "sedan", "drives"],
    ["job", "work", "employer", "hired"],
    ["tea", "coffee", "drink", "espresso"],
]

words = ["[UNK]"] + [word for topic in TOPICS for word in topic]
table = numpy.array([[word in topic for topic in TOPICS] for word in words], dtype=numpy.float32)
graph = helper.make_graph(
    [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
    "tiny",
    [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
    [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["texts", "tokens", len(TOPICS)])],
    [numpy_helper.from_array(table, "table")],
)
folder = Path(__file__).parent
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "model.onnx")

tokenizer = {
    "version": "1.0",
    "added_tokens": [],
    "normalizer": {"type": "Lowercase"},
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {word: number for number, word in enumerate(words)},
    },
}
(folder / "tokenizer.json").write_text(json.dumps(tokenizer) + "\n")
