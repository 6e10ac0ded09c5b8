import sys
from pathlib import Path

import pytest
import torch

from support import run

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# Runs the script where the project's other libraries cannot be imported.
ALONE = """
import runpy, sys
sys.modules.update(dict.fromkeys(["polars", "pyarrow", "pydantic", "sklearn", "imblearn", "scipy", "typer"]))
sys.path.insert(0, ".")
runpy.run_path("gpu.py", run_name="__main__")
"""


@pytest.mark.slow
def test_it_needs_only_torch_and_passes_on_the_cpu():
    names = ["two-stage", "cnn-wdlstm", "acgan"]
    done = run(sys.executable, "-c", ALONE, "--device", "cpu", "--steps", "2", *names, cwd=BENCHMARKS)
    assert [line.split()[0] for line in done.stdout.splitlines()[2:]] == names


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
def test_every_network_on_a_gpu_agrees_with_the_cpu():
    done = run(sys.executable, "gpu.py", "--steps", "5", "--goal", "0", cwd=BENCHMARKS)
    assert "acgan" in done.stdout
