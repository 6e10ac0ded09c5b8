"""What the study runs, and the claims that it tests. Rows and grids are capped to keep it short."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from nidsline.experiments.plans import Plan, plan
from study.claims import Claim, Comparison, Figure, best
from study.experiments import Experiment, Series

DATASETS = ("nsl-kdd", "unsw-nb15", "cicids2017", "cicids2018", "cicddos2019", "kdd99", "ctu-13")
MERGES = {"cicids-17-18": {"first": "cicids2017", "second": "cicids2018"}}


@dataclass(frozen=True)
class Headline:
    """A paper's method on one dataset, and boosted trees on the same split."""

    experiment: Experiment
    boosted: Experiment | None = None


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, Experiment]
    published: str = "accuracy"  # the score that the paper prints
    note: str = ""


@dataclass(frozen=True)
class Section:
    paper: str
    title: str
    claims: list[Claim]
    note: str  # on the method alone: it is written before the results are known
    headlines: list[Headline]  # the first stands for the paper
    tables: list[Table]

    def experiments(self) -> Iterator[Experiment]:
        for headline in self.headlines:
            yield from filter(None, (headline.experiment, headline.boosted))
        for table in self.tables:
            yield from table.rows.values()


def _beside_boosted(experiment: Experiment, seconds: float) -> Headline:
    return Headline(experiment, experiment.boosted(seconds))


def _figure(experiment: Experiment, where: str) -> Figure:
    return Figure(f"{100 * experiment.published['accuracy']:.4g}% accuracy on {where}", experiment)


def _nsl_kdd(name: str, seconds: float, **settings: Any) -> Experiment:
    return Experiment(f"nsl-kdd-{name}", plan("nsl-kdd", "nsl-kdd", "fast", settings), seconds)


BOOSTED = _nsl_kdd("random-boosted", 18, protocol="random")

# CBF-IDS. Its own recipe is too slow for three seeds, so that has no verdict.
_CBF = Series("cbf-ids", "nsl-kdd", 117)
MISLABELLED = "snmpgetattack"
CBF = _CBF.headline(relabel=MISLABELLED)
CBF_OWN_RECIPE = replace(_CBF, seconds=1435, seeds=1, recipe="paper").headline(relabel=MISLABELLED)
CBF_UNSW = Series("cbf-ids", "unsw-nb15", 103, seeds=1).headline()
CBF_RECIPES = {
    "`paper`": CBF_OWN_RECIPE,
    "`fast`, with the paper's min-max scaling": replace(
        _CBF, seeds=1, mark="min-max", changes={"scaling": "min-max"}
    ).headline(relabel=MISLABELLED),
    "`fast`": CBF,
    "`fast`, trained on the paper's labels": replace(
        _CBF, seeds=1, mark="relabelled", changes={"groups": {"Benign": [MISLABELLED]}}
    ).headline(relabel=MISLABELLED),
}


def _cbf_ids() -> Section:
    capped = replace(_CBF, seconds=9, mark="capped", changes={"max_rows": 30_000})
    losses = _CBF.rows("losses") | {"CBF-IDS": CBF}
    structures, baselines = capped.rows("structures"), capped.rows("baselines")
    cic = Series("cbf-ids", "cicids2017", 22, seeds=1).headline()
    whole = "3 Conv + BiLSTM"
    return Section(
        "cbf-ids",
        "CBF-IDS",
        [
            _figure(CBF, "NSL-KDD"),
            _figure(CBF_UNSW, "UNSW-NB15"),
            _figure(cic, "CIC-IDS2017"),
            best("Focal loss is the most accurate of three", losses, "CBF-IDS"),
            best("Focal loss has the best macro-F1", losses, "CBF-IDS", "macro_f1"),
            best("Its structure is the most accurate of seven", structures, whole),
            Comparison("It is more accurate than five baselines", structures[whole], baselines),
        ],
        "The verdicts are on the `fast` recipe. The paper's own is too slow to run with three seeds.",
        [
            Headline(CBF, BOOSTED),
            Headline(CBF_OWN_RECIPE),
            _beside_boosted(CBF_UNSW, 29),
            _beside_boosted(cic, 4),
        ],
        [
            Table("Losses", losses, note="CBC-IDS has cross-entropy, and CBA-IDS weighs it by class."),
            Table("Structures and baselines", structures | baselines),
        ],
    )


# ADFCNN-BiLSTM. On the two datasets whose labels conflict, it also runs without its balancing.
ADFCNN = Series("adfcnn-bilstm", "nsl-kdd", 597).headline()
_DDOS = Series("adfcnn-bilstm", "cicddos2019", 26)
_UNSW = Series("adfcnn-bilstm", "unsw-nb15", 120, seeds=1, mark="15000", changes={"max_rows": 15_000})
CONFLICTING = [_beside_boosted(_DDOS.headline(), 3), _beside_boosted(_UNSW.headline(), 5)]
UNBALANCED = [replace(each, seconds=each.seconds / 3).variant("no-balancing") for each in (_DDOS, _UNSW)]


def _adfcnn_bilstm() -> Section:
    # The large classes are cut most, so that no class has only a test row or two.
    caps = {
        "Benign": 1600,
        "Generic": 900,
        "Exploits": 600,
        "Fuzzers": 350,
        "DoS": 250,
        "Reconnaissance": 200,
    }
    caps |= dict.fromkeys(("Analysis", "Backdoor", "Shellcode"), 100)
    capped = Series("adfcnn-bilstm", "unsw-nb15", 35, mark="capped", changes={"caps": caps})
    ablations = capped.rows("ablations")
    entropy = {"cross-entropy": capped.variant("cross-entropy")}
    whole, *_ = ablations.values()
    return Section(
        "adfcnn-bilstm",
        "ADFCNN-BiLSTM",
        [
            _figure(ADFCNN, "NSL-KDD"),
            _figure(CONFLICTING[0].experiment, "CIC-DDoS2019"),
            _figure(CONFLICTING[1].experiment, "UNSW-NB15"),
            *(
                Comparison(f"It is less accurate with {name}", whole, {name: each})
                for name, each in ablations.items()
                if each is not whole
            ),
            Comparison("EQLv2 serves the rare classes better, by macro-F1", whole, entropy, "macro_f1"),
        ],
        "No test row is resampled. All ablations have as many epochs, so no balancing means fewer steps.",
        [Headline(ADFCNN, BOOSTED), *CONFLICTING],
        [Table("Ablations", ablations | entropy)],
    )


# HRC. Under `paper` its forecaster reads true labels. The paper names no number of windows to train on.
_HRC_KDD99 = Series("hrc", "kdd99", 36, seeds=1).headline()
KDD99_BOOSTED = _HRC_KDD99.boosted(51)
_HRC_HEADLINES = [
    Headline(Series("hrc", "nsl-kdd", 230, recipe="paper").headline()),
    _beside_boosted(Series("hrc", "nsl-kdd", 41, seeds=1).headline(), 29),
    Headline(Series("hrc", "kdd99", 70, 1, "paper", changes={"max_windows": 4_000}).headline()),
    Headline(_HRC_KDD99, KDD99_BOOSTED),
    _beside_boosted(Series("hrc", "ctu-13", 5, seeds=1).headline(), 1),
]


def _hrc() -> Section:
    stream = {
        "labels": "attack",
        "classes": ["Benign", "back", "ipsweep", "neptune", "portsweep", "smurf", "teardrop"],
        "caps": {"Benign": 10_000, "neptune": 2_000, "smurf": 2_000},
        "max_windows": 1_200,
    }
    hybrids = Series("hrc", "kdd99", 17, recipe="paper", mark="capped", changes=stream).rows("hybrids")
    classifiers = {row: each for row, each in hybrids.items() if row.startswith("Conv1D-LSTM,")}
    forecasters = {row: each for row, each in hybrids.items() if row.endswith("then CNN1D")}
    own = "Conv1D-LSTM, then CNN1D"
    return Section(
        "hrc",
        "HRC",
        [
            _figure(_HRC_HEADLINES[0].experiment, "NSL-KDD"),
            Figure("91% accuracy on AWID3", None),
            best("Conv1D-LSTM is the most accurate of three forecasters", forecasters, own),
            best("CNN1D has the best macro-F1 of seven classifiers", classifiers, own, "macro_f1"),
        ],
        "The verdicts are on the `paper` recipe, whose forecaster reads the true labels of past rows. Ours, "
        "`fast`, estimates them. HRC answers before a row arrives and `boosted` after, which is far easier. "
        "NSL-KDD's rows are not in time order, and are read in that of its files.",
        _HRC_HEADLINES,
        [
            Table(
                "Forecasters and classifiers",
                classifiers | forecasters,
                note="The published figures are on AWID3. This stream has the six attacks that the paper "
                "names on NSL-KDD. Its three largest classes are thinned, so that no attack fills the test "
                "rows, and the number of training windows is capped.",
            )
        ],
    )


def _two_stage() -> Section:
    cic = Series("two-stage", "cicids2017", 13).headline()
    ctu = Series("two-stage", "ctu-13", 9, seeds=1).headline()
    return Section(
        "two-stage",
        "Two-stage BiLSTM-CNN",
        [_figure(cic, "CIC-IDS2017"), _figure(ctu, "CTU")],
        "On CIC-IDS2017 the task is port scans against benign rows. The paper's CTU data cannot be "
        "identified, and CTU-13 stands in for it.",
        [_beside_boosted(cic, 1), _beside_boosted(ctu, 1)],
        [],
    )


def _spe_acgan() -> Section:
    classes = ["Benign", "DDoS", "PortScan", "FTP-Patator", "SSH-Patator"]
    classes += ["DoS GoldenEye", "DoS Hulk", "DoS Slowhttptest", "DoS Slowloris"]
    grid = Series("spe-acgan", "cicids-17-18", 5, changes={"classes": classes}).rows("resamplers")
    network, own = "CNN + WDLSTM", "SPE-ACGAN, CNN + WDLSTM"
    samplers = {row: each for row, each in grid.items() if row.endswith(network)}
    pairs = {
        model: {row: grid[row] for row in (f"no resampling, {model}", f"SPE-ACGAN, {model}")}
        for model in ("random forest", "GoogLeNet", "CNN", network)
    }
    return Section(
        "spe-acgan",
        "SPE-ACGAN",
        [
            Figure(f"{100 * grid[own].published['macro_f1']:.4g}% F1 on CICIDS-17-18", grid[own], "macro_f1"),
            *(
                best(f"It raises the macro-F1 of {model}", rows, f"SPE-ACGAN, {model}", "macro_f1")
                for model, rows in pairs.items()
            ),
            best(f"It is the best of six ways to resample for {network}", samplers, own, "macro_f1"),
        ],
        "Bot and the web attacks are left out, as the excerpts have only a few rows of each.",
        [_beside_boosted(grid[own], 7)],
        [
            Table(
                "Resamplers",
                {row: each for rows in pairs.values() for row, each in rows.items()} | samplers,
                "macro_f1",
            )
        ],
    )


SECTIONS = [_cbf_ids(), _adfcnn_bilstm(), _hrc(), _two_stage(), _spe_acgan()]

# By the options of `nids train NAME --dataset nsl-kdd`.
NSL_KDD = {
    "--protocol random --model cbf-ids": CBF,
    "--protocol random --model adfcnn-bilstm --sampler smote-enn": ADFCNN,
    "--protocol random": BOOSTED,
    "--protocol official": _nsl_kdd("official-boosted", 17, protocol="official"),
    "--protocol official --set false_alarm_budget=0.01": _nsl_kdd(
        "official-boosted-budget", 18, protocol="official", false_alarm_budget=0.01
    ),
    "--protocol official --model dnn": _nsl_kdd("official-dnn", 4, protocol="official", model="dnn"),
    "--protocol official --model novelty": _nsl_kdd(
        "official-novelty", 1, protocol="official", model="novelty"
    ),
}

_ALL = [*(each for section in SECTIONS for each in section.experiments()), *UNBALANCED]
EXPERIMENTS = list({each.name: each for each in (*_ALL, *CBF_RECIPES.values(), *NSL_KDD.values())}.values())
COMPARISONS = [claim for section in SECTIONS for claim in section.claims if isinstance(claim, Comparison)]


def plans(experiments: Iterable[Experiment]) -> dict[str, Plan]:
    """The longest come first, so that none is left to run alone at the end."""
    ordered = sorted(experiments, key=lambda each: -each.seconds)
    return {name: seeded for each in ordered for name, seeded in each.plans()}
