"""PerfHD as a whole process: its memory, and the command line."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from perfhd import datasets, vit
from perfhd.benchmark.clock import Job, Row, from_proc, seconds
from perfhd.benchmark.scorer import fitted
from perfhd.hdc import PerfHD
from perfhd.io import challenge


def as_a_process(job: Job) -> Iterator[Row]:
    """Time and memory in new processes: with ten times the candidates, and through the command line."""
    one, ten = (
        json.loads(_python("-m", __name__, json.dumps(job._replace(n_candidates=k * job.n_candidates))))
        for k in (1, 10)
    )
    yield Row("peak memory (MB)", one["peak"], at_most=1_500)
    yield Row("ten times the candidates: time ÷ time", ten["predict"] / one["predict"], at_most=11)
    yield Row("ten times the candidates: more memory (MB)", ten["peak"] - one["peak"])
    yield Row("ten times the candidates: more input and output (MB)", ten["data"] - one["data"])

    imports = _tries(job, "-c", "import perfhd.cli, perfhd.study, perfhd.hdc.backends.fused")
    yield Row("imports (s)", imports)
    yield Row("perfhd --help (s)", _tries(job, "-m", "perfhd", "--help"))
    if job.dim != PerfHD().dim:  # the command line has no other
        return
    X, y, candidates, hidden = datasets.simulate(job.n_train, job.n_candidates)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        challenge.write_submission(folder / "train.json", X, (-y).astype(int))
        challenge.write_submission(folder / "candidates.json", candidates, (0 * hidden).astype(int))
        X.join(y.add_prefix("acc_")).to_csv(folder / "train.csv", index=False)
        candidates.to_csv(folder / "candidates.csv", index=False)
        for kind in ("json", "csv"):
            train, pool, out = (str(folder / f"{stem}.{kind}") for stem in ("train", "candidates", "out"))
            command = ["-m", "perfhd", "rank", train, pool, "-o", out, "--method", "record", "--device", job.device]
            whole = _tries(job, *command)
            yield Row(
                f"perfhd rank, {kind.upper()} (s)", whole, at_most=max(imports) + one["fit"] + one["predict"] + 1.5
            )


def _tries(job: Job, *arguments: str) -> list[float]:
    return [seconds(partial(_python, *arguments)) for _ in range(job.repeats)]


def _python(*arguments: str) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def _alone(job: Job) -> dict[str, float]:
    X, y = datasets.load_simulated()
    candidates = vit.sample(job.n_candidates)
    model = fitted(job, X[: job.n_train], y[: job.n_train])
    return {
        "fit": seconds(lambda: model.fit(X[: job.n_train], y[: job.n_train])),
        "predict": seconds(lambda: model.predict(candidates)),
        "peak": float((from_proc("self/status", "VmHWM") or "nan").split()[0]) * 1024 / 1e6,
        "data": 8 * len(candidates) * (X.shape[1] + y.shape[1]) / 1e6,
    }


if __name__ == "__main__":
    print(json.dumps(_alone(Job(*json.loads(sys.argv[1])))))
