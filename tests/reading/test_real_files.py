"""Each real file gives the counts that the SOURCE.md beside it documents."""

import re

import pytest

from nidsline.data.clean import survey
from nidsline.reading.hints import Hints
from nidsline.reading.sources import find

WHOLE = {
    "nsl-kdd": (148_517, 0, {"Benign": 77_054, "DoS": 53_387, "Probe": 14_077, "R2L": 3_880, "U2R": 119}),
    "kdd99": (494_021, 0, {"Benign": 97_278, "DoS": 391_458, "Probe": 4_107, "R2L": 1_126, "U2R": 52}),
    "unsw-nb15": (82_332, 0, {"Benign": 37_000, "Generic": 18_871, "Backdoor": 583, "Worms": 44}),
    "ctu-13": (12_124, 546_795, {"Benign": 7_494, "Botnet": 4_630}),
    "layouts/nsl-kdd-KDDTest-21.txt.gz": (11_850, 0, {"Benign": 2_152, "DoS": 4_344, "U2R": 67}),
    "layouts/nsl-kdd-KDDTest-21.arff.gz": (11_850, 0, {"Benign": 2_152, "Attack": 9_698}),
    "layouts/unsw-nb15-49-columns.csv.gz": (3_400, 0, {"Benign": 3_283, "Exploits": 70, "Shellcode": 5}),
    "sensors/iot23-conn.log.labeled.gz": (23_145, 0, {"Benign": 1_923, "Malicious": 21_222}),
    "sensors/ctu-sme-11-conn.log.labeled.gz": (763, 3, {"Benign": 44, "Malicious": 719}),
    "sensors/zeek-json-conn.log.gz": (0, 576, {}),
    "sensors/suricata-eve.json.gz": (0, 3_512, {}),
    "sensors/nf-bot-iot-v2-sample.csv.gz": (278_781, 0, {"Benign": 1_285, "DoS": 167_004, "Theft": 33}),
    "sensors/nfdump.csv.gz": (0, 4_593, {}),
    "sensors/nfdump.json.gz": (0, 4_593, {}),
    "sensors/nfstream.csv.gz": (0, 1_177, {}),
    "iot-23/capture-8-1.csv.gz": (10_403, 0, {"Malicious": 8_222}),
    "iot-23/capture-20-1.csv.gz": (3_209, 0, {"Malicious": 16}),
    "iot-23/capture-44-1.csv.gz": (237, 0, {"Malicious": 26}),
    "iot-23/capture-42-1.conn.log.labeled.gz": (4_426, 0, {"Malicious": 6}),
    "iot-23/honeypot-4-1.conn.log.labeled.gz": (452, 0, {"Benign": 452}),
    "incidents/server/2024-04-19": (0, 31_367, {}),
    "incidents/server/2024-04-20": (0, 39_073, {}),
    "incidents/server/2024-04-21": (0, 35_478, {}),
    "incidents/numinon.conn.log.gz": (0, 12_266, {}),
    "incidents/comfoo.conn.log.gz": (0, 15_363, {}),
    "incidents/nmap.conn.log.gz": (0, 4_504, {}),
    "incidents/quiet.conn.log.labeled.gz": (6_796, 328, {"Benign": 6_796}),
}
SAME_ATTACK = re.compile(r"^drdos|[^a-z0-9]")  # CIC-DDoS2019 spells one attack in two ways


@pytest.mark.parametrize("name", WHOLE)
def test_datasets(real_data, name):
    found, (labelled, unlabelled, families) = survey(find(real_data / name), Hints()), WHOLE[name]
    assert (found.rows.kept, found.rows.excluded["unlabelled"]) == (labelled, unlabelled)
    assert families.items() <= found.families.items()
    assert not found.rows.rejected


@pytest.mark.parametrize("folder", ["cicids2017", "cicids2018", "cicddos2019", "layouts"])
def test_cic_files(real_data, folder):
    notes = (real_data / folder / "SOURCE.md").read_text()
    files = [
        p for p in (real_data / folder).rglob("*.*") if not re.search("SOURCE|nsl|unsw|anonymous", p.name)
    ]
    assert files
    for path in files:
        name = re.escape(path.name)
        listed = re.search(
            rf"### {name}\n.*?- Labels: ([^\n]*)|\| `{name}` \|[^\n]*\| ([^\n]*) \|", notes, re.DOTALL
        )
        expected = {}
        for label, count in re.findall(r"`([^`]+)` ([\d,]*\d)", listed[1] or listed[2]):
            attack = SAME_ATTACK.sub("", label.lower())
            expected[attack] = expected.get(attack, 0) + int(count.replace(",", ""))
        found = survey(find(path), Hints())
        assert sorted(found.labels.values()) == sorted(expected.values()), path.name
        assert (found.labels.get("Benign"), found.unknown_labels) == (expected.get("benign"), [])
