"""The manual's examples for TRL and Inspect, which `make test-language` runs, and a real model, which is slow."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from peaktower.arena import match
from peaktower.arena.puzzles import make_puzzles, quiz, write_puzzles
from peaktower.envs import TriPeaks

DOCS = Path(__file__).parents[2] / "docs"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The libraries may fetch the model's files, and must call nobody else.
QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}

os.environ.update(QUIET)
trl, transformers = pytest.importorskip("trl"), pytest.importorskip("transformers")


def example(page, library):
    [code] = re.findall(rf"<!-- needs: {library} -->\n```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    return code


def train(page, model, steps, **options):
    """Run the page's example with this model, for some steps on the CPU. Gives each step's figures."""
    options |= {"max_steps": steps, "logging_steps": 1, "save_strategy": "no", "report_to": "none"}
    options |= {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "disable_tqdm": True}
    options["per_device_train_batch_size"] = options["num_generations"]
    code, changes = re.subn(r"max_completion_length=\w+", "**options", example(page, "trl"))
    code, more = re.subn('"Qwen/Qwen3-0.6B"', "model", code)
    assert changes == more == 1
    exec(code, names := {"model": str(model), "options": options})
    return [figures for figures in names["trainer"].state.log_history if "reward" in figures]


def download(*patterns):
    from huggingface_hub import snapshot_download

    return snapshot_download(MODEL, allow_patterns=["*config.json", "tokenizer.json", *patterns])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def toy(tmp_path):
    """An untrained model of one thin layer with a chat template for tools, and a way to put words in its mouth."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(download())
    tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates" / "qwen2_5.jinja").read_text("utf-8")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    transformers.set_seed(0)
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), max_position_embeddings=8192, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained(folder := tmp_path / "toy")
    tokenizer.save_pretrained(folder)

    def saying(*replies):
        """Each is about as likely as the others."""
        start = tokenizer.encode("<|im_start|>assistant\n")
        lines = [[*start, *tokenizer.encode(reply), tokenizer.eos_token_id] for reply in replies]
        steps = {tuple(line[: end + 1]) for line in lines for end in range(len(start), len(line))}
        return {"generation_kwargs": {"sequence_bias": [[list(step), 100.0] for step in sorted(steps)]}}

    return folder, saying


def test_grpo_learns_from_the_puzzles(toy):
    write_puzzles(make_puzzles("tripeaks", 6), "train.jsonl")
    model, saying = toy
    steps = train("puzzles.md", model, 2, num_generations=4, max_completion_length=8, **saying("Answer: draw", "Hm."))
    assert len(steps) == 2 and all(-1 <= step["reward"] <= 1 for step in steps)
    assert any(step["reward_std"] > 0 and step["grad_norm"] > 0 for step in steps)


def test_grpo_plays_the_text_environment(toy):
    model, saying = toy
    moves = map((game := TriPeaks(1)).action_name, game.legal_actions()[-2:])  # a card, which scores, and the draw
    calls = [f'<tool_call>\n{{"name": "play", "arguments": {{"move": "{move}"}}}}\n</tool_call>' for move in moves]
    options = {"max_completion_length": 600, "max_tool_calling_iterations": 1, "shuffle_dataset": False}
    [step] = train("language-models.md", model, 1, num_generations=4, **options, **saying(*calls))
    assert step["tools/call_frequency"] == 1 and step["tools/failure_frequency"] == 0
    assert 0 < step["reward"] < 10 and step["grad_norm"] > 0


def test_the_inspect_task_gives_the_accuracy_of_a_quiz(stand_in, tmp_path):
    from inspect_ai.log import list_eval_logs, read_eval_log

    write_puzzles(make_puzzles("tower-poker", 8, deal_set="test", variant="small"), "test.jsonl")
    Path("task.py").write_text(example("puzzles.md", "inspect"))
    command = [sys.executable, "-m", "inspect_ai._cli.main", "eval", "task.py", "--model", "openai-api/local/m"]
    local = {"LOCAL_BASE_URL": stand_in.url, "LOCAL_API_KEY": "none", "XDG_DATA_HOME": str(tmp_path)}
    subprocess.run([*command, "--display", "none"], env=os.environ | local, check=True, timeout=300)
    [score] = read_eval_log(*list_eval_logs("logs")).results.scores
    assert len(stand_in.answered) == 8
    assert 0 < score.metrics["mean"].value == quiz(stand_in.bot(), "test.jsonl").accuracy.value < 1


@pytest.mark.real_model
def test_a_real_server_plays_a_game_and_takes_a_quiz(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--device", "cpu", "--dtype", "float32"]
    bot = f"chat@model={MODEL},url=http://127.0.0.1:{port}/v1,temperature=0,max_tokens=32,at_once=2,patience=300"
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            puzzles = make_puzzles("tripeaks", 20, deal_set="test")
            marks = quiz(f"{bot},retries=0", puzzles, out="quiz")
            result = match("tower-poker", f"{bot},retries=1", "random", variant="tiny", deals=1, workers=1, out="match")
        finally:
            server.kill()
    print(marks, result, sep="\n\n")
    assert marks.usage.calls == marks.usage.moves == 20 and marks.usage.input_tokens > 20 * 500
    assert not result.forfeits and result.usage[0].calls >= result.usage[0].moves >= 2
    lines = [line for file in Path("match/transcripts").iterdir() for line in file.read_text().splitlines()]
    assert len(lines) == result.usage[0].calls


@pytest.mark.real_model
def test_a_real_model_takes_grpo_steps():
    write_puzzles(make_puzzles("tower-poker", 6, variant="tiny"), "train.jsonl")
    options = {"num_generations": 2, "max_completion_length": 24, "model_init_kwargs": {"dtype": "float32"}}
    steps = train("puzzles.md", download("model.safetensors"), 3, **options)
    print([{name: step[name] for name in ("reward", "reward_std", "grad_norm")} for step in steps])
    assert len(steps) == 3 and all(-1 <= step["reward"] <= 1 and step["completions/mean_length"] for step in steps)
