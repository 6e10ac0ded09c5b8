from hypothesis import given
from hypothesis import strategies as st

from nidsline.resampling.rule import SizeRule

# Table 5 of the paper: CICIDS-17-18's training rows, before and after.
TABLE_5 = {
    "Benign": (6_919_456, 700_000),
    "FTP-Patator": (161_032, 48_309),
    "SSH-Patator": (154_788, 46_436),
    "Bot": (229_804, 68_941),
    "DDoS": (652_693, 195_807),
    "GoldenEye": (377_763, 113_328),
    "Hulk": (218_064, 65_419),
    "Slowhttptest": (116_311, 34_893),
    "Slowloris": (13_428, 13_428),
    "Heartbleed": (8, 10_008),
    "Infiltration": (128_904, 38_671),
    "Port Scan": (127_144, 38_143),
    "Brute Force": (1_693, 11_634),
    "SQL Injection": (86, 10_086),
    "XSS": (704, 10_704),
}


def test_gives_the_papers_table():
    before = {name: rows for name, (rows, _) in TABLE_5.items()}
    after = SizeRule(scaled=False).targets(before, "Benign")
    assert {name for name, (_, printed) in TABLE_5.items() if after[name] != printed} == {
        "Benign",
        "Brute Force",
    }
    assert after["Brute Force"] == 1_693 + 10_000  # the printed count is a typo
    assert round(after["Benign"], -5) == TABLE_5["Benign"][1]
    assert SizeRule().targets(before, "Benign") == after


def test_the_thresholds_themselves():
    after = {9_999: 19_999, 10_000: 10_000, 20_000: 20_000, 20_001: 10_000, 50_000: 25_000, 50_001: 15_000}
    assert SizeRule(scaled=False).targets({rows: rows for rows in after}, None) == after


def test_a_small_set_stays_useful():
    before = {"Benign": 2300, "DoS": 1500, "Probe": 400, "R2L": 100, "U2R": 4}
    after = SizeRule().targets(before, "Benign")
    assert min(after.values()) > 200
    assert sum(after.values()) > sum(before.values()) / 2


@given(st.lists(st.integers(1, 10**7), min_size=1, max_size=15), st.booleans())
def test_no_class_vanishes_and_benign_matches_the_attacks(sizes, scaled):
    benign, *attacks = SizeRule(scaled=scaled).targets(dict(enumerate(sizes)), 0).values()
    assert min([benign, *attacks]) >= 1
    assert benign == (min(sizes[0], sum(attacks)) if attacks else sizes[0])
