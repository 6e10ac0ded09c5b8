"""AWID3: 802.11 frames as Wireshark fields. Of its 254 columns, those that describe a frame are read."""

import polars as pl

from nidsline.formats.base import BENIGN, Format, classes, identifiers, labels, numbers

NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"


def _first(cell: pl.Expr) -> pl.Expr:
    """A number, in decimal or hexadecimal. A field that recurs in a frame reads `1-0-0`: take the first."""
    hexadecimal = cell.str.extract(r"^0[xX]([0-9a-fA-F]+)").str.to_integer(base=16, strict=False)
    return pl.coalesce(hexadecimal, cell.str.extract(f"^({NUMBER})").cast(pl.Float64))


def _total(cell: pl.Expr) -> pl.Expr:
    """Some files give the signal per antenna, as `-29-32-29`, and others as one sum."""
    values = cell.str.extract_all(NUMBER).cast(pl.List(pl.Float64))
    return pl.when(values.list.len() > 0).then(values.list.sum())


FEATURES = (
    *numbers("frame.len frame.time_delta", low=0, parse=_first),
    *numbers("wlan.fc.type wlan.fc.ds", low=0, high=3, sparse=True, parse=_first),
    *numbers("wlan.fc.subtype", low=0, high=15, sparse=True, parse=_first),
    *numbers(
        """wlan.fc.frag wlan.fc.retry wlan.fc.pwrmgt wlan.fc.moredata wlan.fc.protected wlan.fc.order
        radiotap.present.tsft radiotap.channel.flags.cck radiotap.channel.flags.ofdm
        tcp.flags.syn tcp.flags.ack tcp.flags.fin tcp.flags.push tcp.flags.reset""",
        low=0,
        high=1,
        sparse=True,
        parse=_first,
    ),
    *numbers(
        """radiotap.length radiotap.channel.freq wlan.duration wlan.fixed.reason_code wlan_radio.duration
        wlan_radio.data_rate wlan_radio.phy eapol.type eapol.len arp.opcode ip.proto ip.ttl udp.length
        data.len""",
        low=0,
        sparse=True,
        parse=_first,
    ),
    *numbers("wlan_radio.signal_dbm", sparse=True, parse=_first),
    *numbers("radiotap.dbm_antsignal", sparse=True, parse=_total),
)

ATTACKS = (
    "Deauth Disas (Re)Assoc RogueAP Krack Kr00k SSH Botnet Malware SQL_Injection Evil_Twin Website_spoofing"
)

IDENTIFIERS = (
    *identifiers("frame.time wlan.ra wlan.ta wlan.sa wlan.da wlan.bssid"),
    *identifiers("frame.number frame.time_epoch frame.time_relative radiotap.timestamp.ts", numeric=True),
)

AWID3 = Format(
    name="awid3",
    title="AWID3",
    columns=(*FEATURES, *IDENTIFIERS, *labels("label")),
    classes=classes(
        {BENIGN: "Benign|Normal", "SSDP": "SSDP|SDDP"} | {name: name for name in ATTACKS.split()}
    ),
    layouts={"abridged": (*(column.name for column in FEATURES + IDENTIFIERS), "Label")},
    order="capture",
    time="frame.time_epoch",
)
