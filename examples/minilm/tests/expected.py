"""Writes expected.json: onnxruntime's embeddings of one padded batch, on Xenova/all-MiniLM-L6-v2.

Run `pip install onnxruntime "tokenizers<1" huggingface_hub numpy`, then this file.
"""

import json
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL: str = "Xenova/all-MiniLM-L6-v2"
SENTENCES: list[str] = [
    "Hello.",
    "A naïve café serves 3 kinds of crème brûlée!",
    "The ferry leaves at dawn, unless the fog is so thick that the pilot cannot see the far pier.",
    "",
]


def main() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    encodings = tokenizer.encode_batch(SENTENCES)
    ids = np.array([encoding.ids for encoding in encodings])
    mask = np.array([encoding.attention_mask for encoding in encodings])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sums = (model.run(None, inputs)[0].astype(np.float64) * mask[..., None]).sum(axis=1)
    embeddings = (sums / np.linalg.norm(sums, axis=1, keepdims=True)).round(7).tolist()
    rows = (json.dumps(row, ensure_ascii=False) for row in zip(SENTENCES, embeddings))
    Path(__file__).with_name("expected.json").write_text("[\n" + ",\n".join(rows) + "\n]\n", "utf-8")


if __name__ == "__main__":
    main()
