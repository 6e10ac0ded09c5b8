"""An incident's reason, in words."""

from collections import Counter
from typing import Any

from nidsline.incidents.baseline import KEPT_FROM
from nidsline.incidents.incident import MOST_COUNTED, Incident, busiest
from nidsline.incidents.signals import CLASSIFIED, PAIR, UNUSUAL

PER = {"1m": "a minute", "1h": "an hour", "1d": "a day"}
TIMER = "regular calls in a row"
NOT_RATES = (TIMER, "open connections")
COMPARISONS = {
    "Usual": "{} is usual",
    "Most in the baseline": "its own peak in the baseline was {}",
    "Expected false alarms": "false alarms would give {}",
}
UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def reason(incident: Incident) -> str:
    return f"{_what(incident)}; {_against_the_usual(incident)}"


def _what(incident: Incident) -> str:
    kind, flows, peak = incident.key[0], f"{incident.flows:,}", incident.peak
    peers, ports = _named(incident.peers, "{}", "hosts"), _named(incident.ports, "port {}", "ports")
    where = f"{peers} on {ports}" if ports else f"{peers} by ICMP" if peak["transport"] == "icmp" else peers
    period = duration(max((incident.last - incident.first) / 1e6, peak["seconds"] or 0))
    answers = "" if peak["failed"] is None else f", and {_answered(incident)}"
    if kind == "scan":
        return (
            f"tried {f'{ports} on {peers}' if incident.signal.scope == PAIR else where} in {period}{answers}"
        )
    if kind == "beacon":
        timer = (
            f", about every {duration(peak['conversation period'])}" if incident.signal.unit == TIMER else ""
        )
        return f"made {flows} calls to {where} in {period}{timer}{answers if incident.failed else ''}"
    if kind == "flood":
        others = (
            f"with {_named(incident.sources, '{}', 'sources')} in all, " if incident.is_distributed else ""
        )
        sent = size(incident.bytes_sent) if incident.signal.unit == "packets" else f"{flows} flows"
        return f"{others}sent {sent} to {where} in {period}{answers if incident.failed else ''}"
    if kind == "brute-force":
        return f"made {flows} connections of much the same size to {where} in {period}"
    if kind == "upload":
        return f"sent {size(incident.bytes_sent)} to {where}, and received {size(incident.bytes_received)}"
    which = "are unlike the benign traffic" if kind == UNUSUAL else f"the model calls {_labels(incident)}"
    return f"had {flows} flows to {where} in {period} that {which}"


def measure(incident: Incident) -> dict[str, Any]:
    """The value that made it an incident, beside the usual one."""
    signal, peak = incident.signal, incident.peak
    value, usual, bound, basis = peak["value"], peak["usual"], "", "Most in the baseline"
    if signal.kind in (CLASSIFIED, UNUSUAL):
        value, basis = peak[f"{signal.kind} {signal.span}"], "Expected false alarms"
        usual = peak[f"{signal.kind} rate"] * peak[f"host flows {signal.span}"]
    elif peak["no baseline"]:
        usual, bound, basis = signal.levels[0], "under ", "Usual"
    elif not usual:
        usual, bound = KEPT_FROM * signal.levels[0], "under "
    is_bytes = signal.unit == "bytes"
    return {
        "name": signal.unit + ("" if signal.unit in NOT_RATES else f" in {PER[signal.span]}"),
        "value": value,
        "value_text": size(value) if is_bytes else f"{value:,.0f}",
        "usual": usual,
        "usual_text": bound
        + (size(usual) if is_bytes else f"{usual:,.0f}" if usual >= 1 or bound else f"{usual:.1g}"),
        "usual_basis": basis,
    }


def _against_the_usual(incident: Incident) -> str:
    found = measure(incident)
    measured = f"up to {found['value_text']} {found['name'].removeprefix('bytes ')}"
    return f"{measured}, where {COMPARISONS[found['usual_basis']].format(found['usual_text'])}"


def _answered(incident: Incident) -> str:
    share, peak, span = 1 - incident.failed / incident.flows, incident.peak, incident.signal.span
    if incident.signal.unit == "unanswered hosts":  # its flows are the failed ones alone
        share = 1 - peak[f"host-port failed peers {span}"] / peak[f"host-port peers {span}"]
    if incident.signal.unit == "ports":
        share = 1 - peak[f"pair failed ports {span}"] / peak[f"pair ports {span}"]
    if incident.signal.unit == "unanswered calls":
        share = 1 - peak["conversation failed flows 1d"] / peak["conversation flows 1d"]
    return (
        "none answered"
        if share < 1e-4
        else f"{min(max(share, 0.01), 0.99):.0%} answered"
        if share < 1
        else "all answered"
    )


def _named(counts: Counter[Any], one: str, many: str) -> str:
    if len(counts) <= 1:
        return one.format(*counts) if counts else ""
    return f"{'at least ' if len(counts) == MOST_COUNTED else ''}{len(counts):,} {many}"


def _labels(incident: Incident) -> str:
    return " or ".join(busiest(incident.labels, 3))


def size(octets: float) -> str:
    for power, unit in ((12, "TB"), (9, "GB"), (6, "MB"), (3, "kB")):
        if octets >= 10**power:
            return f"{octets / 10**power:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{octets:.0f} bytes"


def duration(seconds: float) -> str:
    unit = next((unit for unit, length in UNITS.items() if seconds >= 2 * length), "second")
    count = max(round(seconds / UNITS[unit]), 1)
    return f"{count:,} {unit}{'s' if count > 1 else ''}"
