"""A real OpenAI-compatible server on loopback: llama-server with SmolLM2-135M-Instruct, on one thread."""

import json
import os
import socket
import struct
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from tests.support import needs

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def llama_server(scratch, context=4096):
    program = needs.program("llama-server")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t 1 -tb 1 -c {context} --offline --no-webui".split()
    log = Path(scratch, "llama-server.log")
    command = [program, "-m", str(_as_gguf(Path(scratch, "small.gguf"))), *options]
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, stdout=output, stderr=output, env=os.environ | {"OMP_NUM_THREADS": "1"}
        ) as server,
    ):
        try:
            while not _is_up(port):
                assert server.poll() is None, log.read_text("utf-8", "replace")[-2000:]
                time.sleep(0.2)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            server.kill()


def _is_up(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/health"):
        return True
    return False


def _as_gguf(target):
    """conda-forge's llama.cpp comes without a converter, and its own one needs PyTorch."""
    import gguf
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "*.safetensors", "merges.txt"]
    source = Path(snapshot_download(SMALL, allow_patterns=wanted, ignore_patterns=["*/*"]))
    config = json.loads((source / "config.json").read_text("utf-8"))
    writer = gguf.GGUFWriter(target, "llama")
    _describe(writer, config)
    _add_vocabulary(writer, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in _tensors(source / "model.safetensors"):
        if heads := rotated.get(name.split(".")[-2]):  # llama.cpp keeps the halves of a rotary pair together
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType[
            "Q8_0" if tensor.ndim == 2 else "F32"
        ]  # several times faster than F16
        stored = gguf.quantize(tensor, kind)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def _describe(writer, config):
    for ours, theirs in {
        "block_count": "num_hidden_layers",
        "context_length": "max_position_embeddings",
        "embedding_length": "hidden_size",
        "feed_forward_length": "intermediate_size",
        "head_count": "num_attention_heads",
        "head_count_kv": "num_key_value_heads",
        "vocab_size": "vocab_size",
        "rope_freq_base": "rope_theta",
        "layer_norm_rms_eps": "rms_norm_eps",
    }.items():
        getattr(writer, f"add_{ours}")(config[theirs])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_vocabulary(writer, source):
    import gguf

    tokenizer = json.loads((source / "tokenizer.json").read_text("utf-8"))
    ids = tokenizer["model"]["vocab"]
    controls = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in controls else "NORMAL"] for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def _tensors(file):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    import numpy

    content = file.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    for name, entry in json.loads(content[8:start]).items():
        if name != "__metadata__":
            begin, end = entry["data_offsets"]
            halves = numpy.frombuffer(content, "<u2", (end - begin) // 2, start + begin)
            yield name, (halves.astype("uint32") << 16).view("float32").reshape(entry["shape"])
