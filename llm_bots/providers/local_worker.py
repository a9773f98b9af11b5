"""Runs the embedded model in a process of its own: one JSON line in, one JSON line out.

mistralrs holds the GIL while it loads a model, and logs to the terminal.
"""

import json
import os
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import Any

_NEEDED_FILES = ["*.json", "*.safetensors", "*.jinja", "tokenizer.model"]
_OTHER_FORMATS = ["*/*", "consolidated*"]


def _read_requests(pipe: int, requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent ends, however it ends. Then so does this process."""
    for line in os.fdopen(pipe, "rb"):
        requests.put(line)
    os._exit(0)


def _take(standard_stream: int) -> int:
    """Moves a pipe to where no library prints to it or waits for it."""
    pipe = os.dup(standard_stream)
    os.dup2(os.open(os.devnull, os.O_RDWR), standard_stream)
    return pipe


def _fetch(model: str) -> tuple[Path, str]:
    """The model's folder, and its name with the revision."""
    if Path(model).is_dir():
        return Path(model), Path(model).resolve().name
    from huggingface_hub import snapshot_download

    folder = Path(snapshot_download(model, allow_patterns=_NEEDED_FILES, ignore_patterns=_OTHER_FORMATS))
    return folder, f"{model}@{folder.name}"


def _load(folder: Path) -> Any:
    if not (folder / "config.json").is_file() or not any(folder.glob("*.safetensors")):
        raise ValueError("it needs a config.json and weights in .safetensors files")
    print("Loading the embedded model ...", file=sys.stderr, flush=True)
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    from mistralrs import Runner, Which

    which: Any = Which.Plain(model_id=str(folder))
    return Runner(which=which, token_source="none", prefix_cache_n=32)  # half go to skipped draws


def _complete(runner: Any, request: dict[str, Any]) -> dict[str, Any]:
    from mistralrs import ChatCompletionRequest, CompletionRequest

    skipped = request.pop("skipped_draws")
    runner.send_completion_request(
        CompletionRequest(".", "default", max_tokens=skipped, temperature=1, ignore_eos=True)
    )
    request["model"] = "default"
    response = runner.send_chat_completion_request(ChatCompletionRequest(**request))
    choice = response.choices[0]
    return {
        "text": choice.message.content or "",
        "finish": choice.finish_reason,
        "reasoning": getattr(choice.message, "reasoning_content", None),
        "cached": getattr(response.usage.prompt_tokens_details, "cached_tokens", None),
        "input": response.usage.prompt_tokens,
        "output": response.usage.completion_tokens,
    }


def main(model: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(_take(sys.stdout.fileno()), "w", encoding="ascii", buffering=1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_requests, args=(_take(sys.stdin.fileno()), requests), daemon=True).start()
    runner = None
    while True:
        request = json.loads(requests.get())
        try:
            if runner is None:
                folder, name = _fetch(model)
                runner = _load(folder)
            reply = _complete(runner, request) if request else {"context": runner.max_sequence_length()}
            reply["model"] = name
        except BaseException as error:  # a panic in Rust is no Exception
            reply = {"error": " ".join(str(error).split())[:300].rstrip("."), "loaded": runner is not None}
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    main(sys.argv[1])
