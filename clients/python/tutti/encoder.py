"""A sentence-embedding model, run with ONNX Runtime. It needs the extra `embed`."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from tokenizers import Tokenizer, Truncation

from tutti.results import Json

USUAL_MODEL = "all-MiniLM-L6-v2"
USUAL_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
USUAL_TOKENS = 256


def _find(source: str, name: str) -> Path | None:
    if Path(source).is_dir():
        return Path(source, name) if Path(source, name).is_file() else None
    with suppress(EntryNotFoundError):
        return Path(hf_hub_download(source, name))
    return None


def _settings(source: str, name: str) -> Json:
    path = _find(source, name)
    settings: Json = json.loads(path.read_text()) if path else {}
    return settings


class Encoder:
    """Pools as the model's sentence-transformers settings say, or else by the mean."""

    def __init__(self, model: str, file: str, most_tokens: int | None) -> None:
        source = USUAL_REPOSITORY if model == USUAL_MODEL else model
        weights, vocabulary = _find(source, file), _find(source, "tokenizer.json")
        if not weights or not vocabulary:
            raise FileNotFoundError(
                f"{source} needs a tokenizer.json and {file}; --file names another"
            )
        usual = _settings(source, "sentence_bert_config.json").get("max_seq_length", USUAL_TOKENS)
        self._takes_first = _settings(source, "1_Pooling/config.json").get("pooling_mode_cls_token")
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(most_tokens or usual)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def encode(self, text: str) -> tuple[list[float], int]:
        """A unit vector, and how many tokens were read.

        Texts run one at a time, so that a vector never depends on the others in its request.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        tokens = self._session.run(None, inputs)[0][0]
        vector = tokens[0] if self._takes_first else tokens.mean(axis=0)
        return (vector / np.linalg.norm(vector)).tolist(), ids.size
