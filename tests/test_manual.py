"""The manual's commands, run as they are printed, on small simulations."""

import json
import random
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer

from capture import build
from nidsline.cli import application
from nidsline.project.folder import Project
from retraining.traffic import drop, with_new_attack
from support import Workspace, run, simulated

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# These need the network, an installation or the checkout, or they run until they are stopped.
NOT_RUN = re.compile(r"data fetch|^make |\.venv|python |pytest|schedule|^dask |^tail |^tcpdump |^curl ")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if line]


def offline(page):
    return [line for line in commands(page) if not NOT_RUN.search(line.partition(" #")[0])]


def write_zeek(path, attacked=0):
    draw = random.Random(path.name)
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        for at in range(600):
            size = draw.randrange(60, 2000) * (50 if at < attacked else 1)
            ends = {
                "id.orig_h": ("10.0.3.17", "10.0.8.1")[at % 2] if at < attacked else "10.0.0.2",
                "id.resp_h": "10.0.0.1",
            }
            counts = dict.fromkeys(
                ("orig_pkts", "resp_pkts", "orig_bytes", "orig_ip_bytes", "resp_ip_bytes"), size
            )
            state = {"proto": "tcp", "conn_state": "SF", "missed_bytes": 0, "duration": draw.random()}
            print(json.dumps({"ts": 1_709_298_000 + at, **ends, **counts, **state}), file=file)


def write_capture(path):
    """Lookups, and a host that sends far more."""
    draw, packets = random.Random(path.name), []
    for port in range(1024, 1624):
        host, size = ("10.0.0.2", 40) if port % 4 else ("10.0.3.17", 900)
        packets += [build.udp((host, port), size=size + draw.randrange(300)) for _ in range(2)]
    path.write_bytes(build.pcap(build.timed(*packets)))


def write_files(root):
    """All that the pages take the reader to have."""
    for name in ("conn.log", "quiet-week.log", "logs/conn.log"):
        write_zeek(root / name)
    write_zeek(root / "incident.log", attacked=100)
    (root / "labels.csv").write_text(blocks(ROOT / "docs/own-traffic.md", "csv")[0])
    for code in blocks(ROOT / "docs/models.md", "python"):
        (root / code.split()[1]).write_text(code)  # its first line is a comment with its name
    rows = (
        f"2024-03-01 10:00:{at % 60:02},a,{at * 7 % 11},{'ok' if at % 3 else 'worm'}\n" for at in range(99)
    )
    (root / "flows.csv").write_text("seen,sensor,size,verdict\n" + "".join(rows))
    for year in ("2017", "2018"):
        simulated(root / "downloads" / year, f"cicids{year}", 300)
    shutil.copy(simulated(root / "kdd", rows=600), root / "monday.csv")
    drop(root, "tuesday.csv", with_new_attack(100))
    drop(root / "incoming", "new.csv", with_new_attack())


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    """A committed project with the dataset `nsl-kdd` and the experiment `boosted`."""
    workspace = Workspace.create(tmp_path_factory.mktemp("manual") / "project")
    with Project(workspace.root).edit() as document:
        document["simulated"]["nsl-kdd"] = {"rows": 500}
        document["datasets"]["nsl-kdd"] = {"source": "data/simulated/nsl-kdd"}
    workspace.nids("train", "boosted", "--dataset", "nsl-kdd", "--set", "rounds=20")
    workspace.git("config", "user.name", "Test")
    workspace.git("config", "user.email", "test@example.org")
    workspace.commit()
    workspace.git("update-ref", "refs/remotes/origin/main", "HEAD")
    write_files(workspace.root)
    return workspace


def marked(page):
    """Other tests run the commands of most pages."""
    is_slow = page.name not in ("incidents.md", "research.md")
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] if is_slow else [])


@pytest.mark.parametrize("page", list(map(marked, filter(offline, PAGES))))
def test_a_pages_offline_commands_run_in_order(page, reader, tmp_path):
    root = shutil.copytree(reader.root, tmp_path / "project", symlinks=True)
    if page.name == "flows.md":  # a paper's flow would otherwise add and run every table
        Workspace(root).nids("train", "cbf", "--dataset", "nsl-kdd", "--model", "cbf-ids", "--no-run")
    for name in ("quiet-week.log", "today.log"):
        write_zeek(tmp_path / "logs" / name)
    for name in ("monday.pcap", "tuesday.pcap"):
        write_capture(tmp_path / name)
    simulated(tmp_path / "NSL-KDD")
    (tmp_path / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    (tmp_path / "labels.csv").write_text("label,address\nBotnet,10.0.3.17\n")
    model = next(step["model"] for step in reader.json("models/boosted/lineage.json") if "model" in step)
    script = "\n".join(offline(page)).replace("boosted@1a2b3c4d", model)
    run("bash", "-exc", f"HOME={shlex.quote(str(tmp_path))}\n{script}", cwd=root)
    if page.name == "README.md":
        assert (tmp_path / "ids/data/batches/office").is_dir()
        assert (tmp_path / "study/reports/pages/papers/cbf-ids.html").is_file()
    if page.name == "own-traffic.md":
        run(sys.executable, "-c", blocks(page, "python")[0] + "assert len(scores) == 600", cwd=root)
    if page.name == "research.md":
        table = (root / "significance.md").read_text(encoding="utf-8")
        tested = re.findall(r"(?m)^\| `macro_f1` \| `(\w+)` \| `adjusted` \|.*\d \| rows, seeds \|", table)
        assert tested == ["plain", "focal", "trees"] and "over 3 tests" in table


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_a_page_names_exists(page):
    inline = re.findall(r"`(nids [^`]+)`", page.read_text(encoding="utf-8"))
    typed = commands(page) + re.findall(r"(?m)^\$ (.*)", "".join(blocks(page, "console")))
    for line in (*inline, *(found for each in typed for found in re.findall("nids [^#&|`]+", each))):
        command, words = typer.main.get_command(application()), line.split()[1:]
        while hasattr(command, "commands") and words and words[0] != "--help":
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert set(re.findall("--[a-z-]+", " ".join(words))) <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall("(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path


def test_the_manual_stays_short():
    pages = (page for page in PAGES if page.name not in ("CHANGELOG.md", "results.md"))
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) < 16_000
