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
