"""Other devices, other settings of PyTorch, and the ways in which a machine differs from ours."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal

import perfhd
from perfhd import BayesHD, InputError, PerfHD
from perfhd.core import devices, threads
from perfhd.io import write_table

STAND_IN = {"PYTHONPATH": str(Path(__file__).with_name("stand_in"))}
RUNS = "width,op,acc,latency,state\n" + "".join(
    f"{width},{op},{70 + width + ord(op) / 10},{width + ord(op) % 3},{'FAIL' if width == 6 else 'COMPLETE'}\n"
    for width in range(1, 7)
    for op in "abc"
)


def python(code, folder, **variables):
    (folder / "runs.csv").write_text(RUNS)
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=300)


EVERY_COMMAND = """
import sys, torch
sys.modules["torchhd"] = None  # its own class of tensor would hide the stand-in's
from perfhd import load
from perfhd.cli import main
for command in [
    "fit runs.csv -o bayes.safetensors",
    "fit runs.csv -o record.safetensors --method record",
    "rank record.safetensors runs.csv -o gpu.csv",
    "rank record.safetensors runs.csv -o cpu.csv --device cpu",
    "evaluate runs.csv --method gram",
    "search bayes.safetensors -o out.csv --top 3",
    "search runs.csv -o out.csv --against latency",
    "suggest runs.csv -o out.csv --candidates new.csv --count 2 --max latency=9",
    "explain runs.csv -o report.html",
    "benchmark scorer --small --device cuda",
]:
    assert main(command.split()) == 0, command
assert load("record.safetensors").memory_.is_cuda and load("bayes.safetensors").device_.type == "cuda"
hd, table = load("bayes.safetensors").hypervectors(50), {"width": [1, 2], "op": ["a", "b"]}
assert (hd.encode(table) @ hd.memory_).is_cuda and hd.kernel(table, table).is_cuda and len(hd.predict(table)) == 2
try:
    torch.ones(2, device="cuda") + torch.ones(2)
except RuntimeError:
    print("the rules are enforced")
"""


@pytest.mark.slow
def test_every_command_runs_under_cudas_rules(tmp_path):
    (tmp_path / "new.csv").write_text("width,op\n1.5,a\n2.5,b\n3.5,c\n")
    done = python(EVERY_COMMAND, tmp_path, **STAND_IN)
    assert "the rules are enforced" in done.stdout, done.stderr
    on_gpu, on_cpu = (pd.read_csv(tmp_path / f"{name}.csv").acc_score for name in ("gpu", "cpu"))
    assert (on_gpu - on_cpu).abs().max() < 1e-3


def test_auto_passes_over_a_gpu_that_cannot_compute(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("needs a machine with no working GPU")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert devices.resolve("auto").type == "cpu"
    with pytest.raises(InputError, match="device='cpu'"):
        devices.resolve("cuda")


@pytest.mark.parametrize("ranker", [BayesHD(device="cpu"), PerfHD(dim=1_000, device="cpu")], ids=repr)
def test_the_users_settings_of_pytorch_have_no_effect(ranker, simulated):
    X, y = simulated.X[:30], simulated.y[:30].iloc[:, :2]
    expected, n_threads = ranker.fit(X, y).predict(X), torch.get_num_threads()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.device("meta"):
            assert_array_equal(ranker.fit(X, y).predict(X), expected)
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.get_num_threads() == n_threads


def test_our_threads_hold_the_libraries_to_one_each_and_then_let_go():
    before = torch.get_num_threads()
    with threads.libraries_on_one():
        assert threads.each(lambda _: torch.get_num_threads(), range(4)) == [1] * 4
        assert threads.available() == before
    assert torch.get_num_threads() == before


@pytest.mark.slow
def test_an_edit_to_the_vector_instructions_alone_is_compiled_again(tmp_path):
    shutil.copytree(Path(perfhd.__file__).parent, tmp_path / "perfhd", ignore=shutil.ignore_patterns("__pycache__"))
    code = """from perfhd import PerfHD, vit
print(PerfHD(dim=99, device="cpu").fit(vit.sample(9), range(9)).predict(vit.sample(9)))"""
    before, simd = python(code, tmp_path).stdout, tmp_path / "perfhd" / "hdc" / "backends" / "simd.py"
    simd.write_text(
        simd.read_text(encoding="utf-8").replace("builder.add(*arguments)", "builder.sub(*arguments)"), encoding="utf-8"
    )
    assert "" != python(code, tmp_path).stdout != before


def test_a_mistake_is_reported_before_the_heavy_libraries_load(tmp_path):
    code = """import sys
from perfhd.cli import main
mistakes = ["suggest runs.csv -o a.csv --target ac", "rank runs.csv no.csv -o a.csv", "fit runs.csv -o m --space no"]
print([main(line.split()) for line in mistakes], {"torch", "sklearn"} & set(sys.modules))"""
    assert python(code, tmp_path).stdout.endswith("[2, 2, 2] set()\n")


def test_a_console_that_lacks_a_letter_does_not_stop_a_command(tmp_path):
    (tmp_path / "greek.csv").write_text("τ,acc\n1,2\n2,3\n1,1\n", encoding="utf-8")
    done = python(
        "from perfhd.cli import main; print(main(['describe', 'greek.csv']))", tmp_path, PYTHONIOENCODING="cp1252"
    )
    assert done.stdout.endswith("\n0\n") and r"\u03c4" in done.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs signals, modes and links")
def test_an_output_keeps_its_mode_a_loop_is_named_and_sigterm_leaves_nothing(tmp_path):
    (path := tmp_path / "private.csv").touch(0o600)
    write_table(path, pd.DataFrame({"a": [1]}))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    with pytest.raises(InputError, match="loop of links"):
        write_table(tmp_path / "loop.csv", pd.DataFrame({"a": [1]}))
    code = """import os, pathlib, signal, sys
from perfhd.cli import main
pathlib.Path.write_bytes = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
sys.argv[1:] = ["describe", "runs.csv", "-o", "space.toml"]
sys.exit(main())"""
    assert python(code, tmp_path).returncode == 128 + signal.SIGTERM
    assert sorted(child.name for child in tmp_path.iterdir()) == ["loop.csv", "private.csv", "runs.csv"]
