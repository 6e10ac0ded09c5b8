"""A dataset only grows, and each addition keeps its own labels."""

import gzip
import zipfile

import pytest

import logs
from nidsline.project.folder import Project
from support import simulated

BENIGN = ("--label-all", "Benign")
MONDAY = {("conn.log", "Benign"): 6000}


def test_a_log_of_the_same_name_is_kept_beside_the_first_and_takes_none_of_its_labels(office, tmp_path):
    tuesday = logs.write(tmp_path / "tue/conn.log", logs.attacked(logs.office(seed=1)))
    assert "no labels to train on" in office.nids("data", "add", "office", tuesday).stderr
    assert office.labels("office") == MONDAY
    office.nids("data", "add", "office", tuesday, "--label-table", logs.rules(tmp_path / "rules.csv", "Bot"))
    assert office.labels("office") == MONDAY | {("add-2/conn.log", "Bot"): 100}


def test_each_label_table_labels_its_own_files_and_a_second_for_one_file_adds_to_the_first(empty, tmp_path):
    both = logs.attacked(logs.attacked(logs.office(), 500), 40, "10.0.9.9")
    bot, scan = logs.rules(tmp_path / "bot.csv", "Bot"), logs.rules(tmp_path / "scan.csv", "Scan", "10.0.9.9")
    first, second = logs.write(tmp_path / "a.log", both), logs.write(tmp_path / "b.log", both[::-1])
    empty.nids("data", "add", "t", first, "--label-table", bot, *BENIGN)
    empty.nids("data", "add", "t", second, "--label-table", scan, *BENIGN)
    of_second = {("b.log", "Scan"): 40, ("b.log", "Benign"): 1100}
    assert empty.labels("t") == {("a.log", "Bot"): 500, ("a.log", "Benign"): 640} | of_second
    empty.nids("data", "add", "t", first, "--label-table", scan)
    assert (
        empty.labels("t")
        == {("a.log", "Bot"): 500, ("a.log", "Scan"): 40, ("a.log", "Benign"): 600} | of_second
    )


def test_replacing_a_file_or_its_label_takes_a_flag_and_loses_no_file(office, tmp_path):
    monday, before = tmp_path / "mon/conn.log", office.contents()
    office.nids("data", "add", "office", monday.parent, *BENIGN)
    assert "--replace" in office.nids("data", "add", "office", monday, "--label-all", "Bot", ok=False).stderr
    first = monday.read_bytes()
    logs.write(monday, logs.office(6100))
    assert "count twice" in office.nids("data", "add", "office", monday, *BENIGN, ok=False).stderr
    assert office.contents() == before
    office.nids("data", "add", "office", monday, "--label-all", "Bot", "--replace")
    assert [path.read_bytes() for path in office.root.glob(".removed/*/data/raw/office/conn.log")] == [first]
    office.nids("lineage", "odd", "--verify")
    assert office.labels("office") == {("conn.log", "Bot"): 6100}


@pytest.mark.slow
def test_options_of_a_later_table_leave_the_first_as_it_was(empty, tmp_path):
    def table(name, column, labels):
        rows = (f"{at % 7},{at % 5},{at % 11},{labels[at % 2]}\n" for at in range(50))
        (tmp_path / name).write_text(f"size,site,hops,{column}\n" + "".join(rows))
        return tmp_path / name

    empty.nids(
        "data",
        "add",
        "t",
        table("a.csv", "verdict", "ox"),
        "--label",
        "verdict",
        "--benign",
        "o",
        "--ignore",
        "site",
    )
    empty.nids("data", "add", "t", table("b.csv", "verdict", "oy"))
    options = ("--label", "kind", "--benign", "x", "--ignore", "hops")
    assert "Features: size\n" in empty.nids("data", "add", "t", table("c.csv", "kind", "ox"), *options).stdout
    found = {"a.csv": "x", "b.csv": "y", "c.csv": "o"}
    assert empty.labels("t") == {(file, label): 25 for file in found for label in ("Benign", found[file])}


def test_a_removed_datasets_files_do_not_come_back_and_are_not_lost(empty, tmp_path):
    empty.nids("data", "add", "t", logs.write(tmp_path / "old.log", logs.office()), *BENIGN)
    empty.nids("data", "remove", "t")
    empty.nids("data", "add", "t", logs.write(tmp_path / "other.log", logs.office(50, 1)), *BENIGN)
    assert [path.name for path in (empty.root / "data/raw/t").iterdir()] == ["other.log"]
    assert [path.name for path in empty.root.glob(".removed/*/data/raw/t/*")] == ["old.log"]


@pytest.mark.parametrize("command", ["train", "add"])
@pytest.mark.slow
def test_after_a_git_checkout_the_files_of_that_commit_are_used(office, tmp_path, command):
    office.nids("data", "add", "office", logs.write(tmp_path / "later.log", logs.office(seed=1)), *BENIGN)
    office.commit()
    office.git("checkout", "--quiet", "HEAD~1")
    if command == "train":
        office.nids("train", "odd")
        assert office.git("status", "--short").stdout == ""
    else:
        office.nids("data", "add", "office", logs.write(tmp_path / "unlabelled.log", logs.office(seed=2)))
    assert not (office.root / "data/raw/office/later.log").exists()
    assert office.labels("office") == MONDAY


def test_an_edit_among_another_commits_files_is_not_overwritten(office, tmp_path):
    office.nids("data", "add", "office", logs.write(tmp_path / "later.log", logs.office(seed=1)), *BENIGN)
    office.git("checkout", "--quiet", ".")
    logs.write(office.root / "data/raw/office/by-hand.log", logs.office(seed=2))
    before = office.contents()
    assert "files of another commit" in office.nids("train", "odd", ok=False).stderr
    assert office.contents() == before


def test_traffic_in_the_project_folder_stays_out_of_git(office):
    log = logs.write(office.root / "logs/[a] day.log", logs.office(seed=1))
    logs.write(office.root / "incoming/new.log", logs.office(seed=2))
    office.nids("data", "add", "office", log.parent, *BENIGN)
    office.nids("score", "odd", log, "--output", "scores.csv")
    logs.write(office.root / "arrivals/conn.log", logs.office(6000))  # which the dataset has
    office.nids("retrain", "odd", "--inbox", "arrivals")
    office.git("add", "--all")
    assert office.git("diff", "--cached", "--name-only").stdout.split() == [
        "data/raw/office.dvc",
        "params.yaml",
    ]


def test_a_folder_stands_for_its_data_and_clashing_names_are_kept_apart(empty, tmp_path):
    for day in ("monday", "tuesday"):
        simulated(tmp_path / day, seed=len(day))
    (tmp_path / "monday/SOURCE.md").write_text("# Where it is from")
    (tmp_path / "monday/KDDTest-21.txt").write_text((tmp_path / "monday/KDDTest+.txt").read_text())
    done = empty.nids("data", "add", "a", tmp_path / "monday")
    assert done.stdout.splitlines()[:2] == ["KDDTest+.txt", "KDDTrain+.txt"]
    assert "Passed over SOURCE.md, which is not in a traffic format" in done.stderr
    assert "Passed over KDDTest-21.txt, which repeats another file's rows" in done.stderr
    empty.nids(
        "data", "add", "b", tmp_path / "monday/KDDTrain+.txt", "--test", tmp_path / "tuesday/KDDTrain+.txt"
    )
    assert Project(empty.root).params().datasets["b"].test == ["tuesday/KDDTrain+.txt"]
    other = simulated(tmp_path / "other", "ctu-13")
    assert "a dataset of its own" in empty.nids("data", "add", "a", other, ok=False).stderr


def test_a_compressed_renamed_or_grown_copy_never_counts_twice(office, tmp_path):
    content = (tmp_path / "mon/conn.log").read_bytes()
    (packed := tmp_path / "conn.00.log.gz").write_bytes(gzip.compress(content))
    assert "in the dataset already" in office.nids("data", "add", "office", packed, *BENIGN).stdout
    grown = logs.write(tmp_path / "conn.01.log", logs.office(6100))
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("mon.log", content)
        archive.write(logs.write(tmp_path / "tue.log", logs.office(seed=1)), "tue.log")
    for path in (grown, tmp_path / "logs.zip"):
        assert "count twice" in office.nids("data", "add", "office", path, *BENIGN, ok=False).stderr
    office.nids("data", "add", "office", grown, *BENIGN, "--replace")
    assert office.labels("office") == {("conn.01.log", "Benign"): 6100}


@pytest.mark.slow
def test_replacing_one_of_several_files_of_a_name_asks_which(office, tmp_path):
    tuesday = logs.write(tmp_path / "tue/conn.log", logs.office(seed=1))
    office.nids("data", "add", "office", tuesday, *BENIGN)
    logs.write(tuesday, logs.office(seed=1)[100:])
    replace = ("data", "add", "office", tuesday, *BENIGN, "--replace")
    assert "--as NAME" in office.nids(*replace, ok=False).stderr
    office.nids(*replace, "--as", "add-2/conn.log")
    assert office.labels("office") == MONDAY | {("add-2/conn.log", "Benign"): 500}
