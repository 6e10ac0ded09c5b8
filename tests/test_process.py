import sys

from support import run


def test_xgboosts_scikit_learn_classes_work_in_a_nids_process():
    code = """
from nidsline import process
process.tune()
import nidsline.detectors.boosted, xgboost
xgboost.XGBClassifier(n_estimators=1).fit([[0], [1]], [0, 1])
"""
    run(sys.executable, "-c", code)


def test_on_macos_no_openmp_library_starts_a_thread():
    code = """
import os
from unittest.mock import patch
from nidsline import cli, process
del os.environ["OMP_NUM_THREADS"]
with patch("sys.platform", "darwin"):
    process.tune()
import nidsline.detectors.hrc, threadpoolctl
print({pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"})
"""
    assert run(sys.executable, "-c", code).stdout == "{1}\n"
