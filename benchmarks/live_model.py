"""A real model judges part of the example, live: `make live`.

The model is far too small to judge anything. That is the point: it tests the wire against a real server,
and Youden has to say that this judge is no better than chance.
"""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import gguf
import numpy as np
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CASES = 40
WORK = Path(__file__).parent / ".peers" / "live"


def tensors(file):
    """A safetensors file's bfloat16 arrays, which numpy has no type for: they are a float32's upper half."""
    data = file.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            first, last = entry["data_offsets"]
            halves = np.frombuffer(data[start + first : start + last], np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def convert(source, target):
    config = json.loads((source / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokenizer = json.loads((source / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, array in tensors(source / "model.safetensors"):
        # llama.cpp rotates neighbouring pairs of a head's dimensions, where transformers rotates its halves.
        if count := heads.get(name.split(".")[-2]):
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        kind = np.float16 if array.ndim == 2 else np.float32
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), array.astype(kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_server():
    own = WORK / "llama" / "bin" / "llama-server"
    if found := shutil.which("llama-server") or shutil.which(own):
        return found
    if not shutil.which("micromamba"):
        sys.exit("Put llama.cpp's llama-server on PATH, or micromamba to install it with.")
    install = ["micromamba", "create", "-qy", "-p", own.parents[1], "-c", "conda-forge", "llama.cpp=*=cpu*"]
    subprocess.run(install, check=True)
    return own


@contextmanager
def serving(model):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --no-webui --offline --alias smollm2-135m --parallel 2 -c 8192"
    with (WORK / "server.log").open("w") as log:
        server = subprocess.Popen([llama_server(), "-m", model, *flags.split()], stdout=log, stderr=log)
    try:
        for _ in range(120):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(1)
        else:
            sys.exit(f"llama-server did not start: see {WORK / 'server.log'}.")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def write_project(folder, url):
    """The example's first cases, each output with a label generated from the fault planted in it."""
    youden(folder, "init")
    shutil.rmtree(folder / "stats" / "labels")
    outputs = folder / "data" / "outputs.jsonl"
    lines = outputs.read_text().splitlines(keepends=True)[: 2 * CASES]
    outputs.write_text("".join(lines))
    with (folder / "labels.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["case_id", "system", "criterion", "label"])
        for row in map(json.loads, lines):
            writer.writerow(
                [row["case_id"], row["system"], "correct", "pass" if row["planted"] == "none" else "fail"]
            )
    youden(folder, "labels", "import", "labels.csv", "--drawn", "random", "--generated")
    (folder / "judges" / "local.toml").write_text(
        f'provider = "openai"\nmodel = "smollm2-135m"\nbase_url = "{url}"\nconcurrency = 2\n'
        "[parameters]\ntemperature = 0\nmax_tokens = 400\nrepeat_penalty = 1.3\n"
    )


def youden(folder, *arguments):
    code = subprocess.run([sys.executable, "-m", "youden", *arguments], cwd=folder, check=False).returncode
    if code not in (0, 3):  # 3: it left too many replies unfinished
        sys.exit(code)


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    model = WORK / "model.gguf"
    if not model.exists():
        source = Path(snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors", "merges.txt"]))
        convert(source, model.with_suffix(".part"))
        model.with_suffix(".part").rename(model)
    with tempfile.TemporaryDirectory() as scratch, serving(model) as url:
        folder = Path(scratch)
        write_project(folder, url)
        youden(folder, "run", "--judge", "local", "--no-prefect")
        [file] = folder.glob("stats/runs/*/report.json")
        report = json.loads(file.read_text())
    graded = sum(rate["graded"] for rate in report["rates"] if rate["slice"] is None)
    caught = any(finding["code"] == "no-better-than-chance" for finding in report["findings"])
    print(f"\n{graded} of {2 * CASES} items graded live. Reported as no better than chance: {caught}.")
    sys.exit(0 if graded >= 40 and caught else 1)


if __name__ == "__main__":
    main()
