import bz2
import gzip
import io
import json

import polars as pl
import pytest
import requests

import logs
from incidents.network import HOST, found, parsed
from nidsline.project.folder import Project
from server.servers import SCANNER, command, serving, upload
from support import fitted, run


def test_the_api_gives_the_scores_that_the_command_gives(url, traffic):
    served = pl.read_csv(upload(f"{url}score", gzip.compress(traffic.read_bytes())).content)
    printed = pl.read_csv(io.StringIO(run("nids", "score", traffic.parents[1] / "model", traffic).stdout))
    assert served.drop("file").equals(printed.drop("file"))
    assert "'=1+1" in served["label"]


def test_with_no_model_it_gives_the_incidents_that_the_command_gives(log):
    local = ("--local", "203.0.113.0/24")
    printed = parsed(run("nids", "incidents", log.name, "--to", "jsonl", *local, cwd=log.parent))
    with command(*local, cwd=log.parent) as url:
        served = requests.post(f"{url}incidents?to=jsonl", files={"file": (log.name, log.read_bytes())})
        assert "has no model" in upload(f"{url}score", log.read_bytes()).json()["detail"]
    assert list(map(json.loads, served.text.splitlines())) == printed
    assert [each["score"] for each in printed] != [each["score"] for each in found(log)]


def test_incidents_are_filtered_and_sorted(plain, log):
    def hosts(**options):
        answer = upload(f"{plain}incidents", log.read_bytes(), data=options).json()
        return [each["host"] for each in answer["incidents"]]

    assert hosts(severity="medium") == [SCANNER, HOST]
    assert hosts(severity="medium", sort="last_seen") == [HOST, SCANNER]
    assert hosts(severity="high") == hosts(kind="scan") == hosts(host=SCANNER) == [SCANNER]


def test_an_incident_has_its_details_and_is_exported(plain, log):
    answer = upload(f"{plain}incidents", bz2.compress(log.read_bytes())).json()
    scan = answer["incidents"][0]
    details = scan["details"]
    assert sum(flows for _, flows in details["timeline"]) == scan["flows"]
    assert details["measure"]["value"] > 10 * details["measure"]["usual"]
    assert (details["ports"]["busiest"][0], len(details["first_flows"])) == ([445, 600], 20)
    wanted = {"upload": answer["upload"], "incidents": [scan["id"]], "to": "ecs"}
    assert requests.post(f"{plain}export", json=wanted).json()["source"]["ip"] == SCANNER
    assert requests.post(f"{plain}export", json=wanted | {"upload": "gone"}).status_code == 404


def test_bad_uploads_are_refused_with_the_cause(url, traffic):
    for content, status, cause in (
        (b"", 422, "traffic.txt is empty"),
        (b"x" * (2 << 20), 413, "limit is 1 MB"),
        (gzip.compress(traffic.read_bytes()[:500] * 60_000), 422, "unpacks to over 20 MB"),
        (bz2.compress(traffic.read_bytes())[:-99], 422, "damaged or cut short"),
    ):
        for path in ("score", "incidents"):
            response = upload(f"{url}{path}", content)
            assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_options_work_in_the_form_or_are_refused(url, traffic):
    content, options = traffic.read_bytes(), {"alerts_only": "true", "explain": "true"}
    rows = pl.read_ndjson(upload(f"{url}score?to=jsonl", content, data=options).content)
    assert rows["alert"].all() and rows["evidence"].str.contains("usually").all()
    for path in ("score", "summary", "incidents"):
        for place in ("data", "params"):
            response = upload(f"{url}{path}", content, **{place: {"alerts-only": "true"}})
            assert (response.status_code, "alerts-only" in response.json()["detail"]) == (422, True)


def test_every_file_of_a_request_is_scored(url, traffic):
    files = [("file", (name, traffic.read_bytes())) for name in ("one.txt", "two.txt")]
    served = pl.read_csv(requests.post(f"{url}score", files=files).content)
    assert dict(served["file"].value_counts().rows()) == {"one.txt": 1600, "two.txt": 1600}


def test_the_summary_has_alerts_of_every_label(url, traffic):
    summary = upload(f"{url}summary", traffic.read_bytes()).json()
    assert {alert["label"] for alert in summary["alerts"]} == summary["labels"].keys() - {"Benign"}


def test_a_models_alerts_show_every_infected_host_with_evidence(tmp_path):
    flows = logs.attacked(logs.attacked(logs.office(2000), 700), 250, "10.0.3.18")
    labelled = [each | {"label": "Worm" if each["id.resp_p"] == 22 else "Benign"} for each in flows]
    path = logs.write(tmp_path / "raw/conn.log", labelled)
    model = fitted(tmp_path)
    with serving(lambda: model) as url:
        answer = upload(f"{url}incidents", path.read_bytes()).json()
    worms, scores = [each for each in answer["incidents"] if each["kind"] == "Worm"], answer["scores"]
    assert {each["host"] for each in worms} == {logs.ATTACKER, "10.0.3.18"}
    assert all("usually" in flow["evidence"] for each in worms for flow in each["details"]["first_flows"])
    assert {each["src_ip"] for each in scores["alerts"]} >= {logs.ATTACKER, "10.0.3.18"}
    assert [(each["host"], each["alerts"]) for each in scores["hosts"][:2]] == [
        (logs.ATTACKER, 700),
        ("10.0.3.18", 250),
    ]
    assert not any("drifted" in warning for warning in answer["warnings"])


@pytest.mark.parametrize("path", ["incidents", "score", "summary", "export", "feedback"])
def test_every_post_is_guarded(tmp_path, path):
    def status(url, **headers):
        return requests.post(f"{url}{path}", json={}, headers=headers).status_code

    with serving(project=Project(tmp_path)) as url:
        origins = {"http://elsewhere.example": 403, "null": 403, "http://127.0.0.1:1": 403, url[:-1]: 422}
        assert {origin: status(url, Origin=origin) for origin in origins} == origins
        assert status(url, Host="elsewhere.example") == 400
    with serving(token="secret", project=Project(tmp_path)) as url:
        assert [status(url), *(status(url, Authorization=f"Bearer {t}") for t in ("no", "secret"))] == [
            401,
            401,
            422,
        ]
        assert [requests.get(url + each).status_code for each in ("server", "model", "health")] == [
            401,
            401,
            200,
        ]


def test_beyond_loopback_needs_a_token():
    assert "needs a token" in run("nids", "serve", "no-model", "--host", "0.0.0.0", ok=False).stderr


def test_a_verdict_is_refused_with_the_cause(plain, tmp_path):
    verdict = {"incident": "0123456789", "label": "Benign"}
    assert "outside one" in requests.post(f"{plain}feedback", json=verdict).json()["detail"]
    with serving(project=Project(tmp_path)) as url:
        assert "No incident '0123456789'" in requests.post(f"{url}feedback", json=verdict).json()["detail"]
    assert not (tmp_path / "feedback").exists()
