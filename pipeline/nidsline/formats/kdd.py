"""KDD Cup 99, and NSL-KDD, which is drawn from it."""

from dataclasses import replace

from nidsline.formats.base import BENIGN, Format, Sample, category, classes, labels, numbers

COLUMNS = (
    *numbers("duration", low=0),
    *category("protocol_type|protocol", "tcp udp icmp"),
    *category("service", "http private domain_u smtp ftp_data ecr_i other telnet finger ftp"),
    *category("flag", "SF S0 REJ RSTR RSTO SH"),
    *numbers("src_bytes dst_bytes", low=0),
    *numbers("land", low=0, high=1),
    *numbers("wrong_fragment urgent hot num_failed_logins", low=0),
    *numbers("logged_in", low=0, high=1),
    *numbers("num_compromised", low=0),
    *numbers("root_shell", low=0, high=1),
    *numbers("su_attempted", low=0, high=2),
    *numbers("num_root num_file_creations num_shells num_access_files num_outbound_cmds", low=0),
    *numbers("is_host_login is_guest_login", low=0, high=1),
    *numbers("count srv_count", low=0, high=511),
    *numbers("serror_rate srv_serror_rate rerror_rate srv_rerror_rate", low=0, high=1),
    *numbers("same_srv_rate diff_srv_rate srv_diff_host_rate", low=0, high=1),
    *numbers("dst_host_count dst_host_srv_count", low=0, high=255),
    *numbers(
        """dst_host_same_srv_rate dst_host_diff_srv_rate dst_host_same_src_port_rate
        dst_host_srv_diff_host_rate dst_host_serror_rate dst_host_srv_serror_rate
        dst_host_rerror_rate dst_host_srv_rerror_rate""",
        low=0,
        high=1,
    ),
    *labels("label|labels|class|attack|attack_type|outcome|target"),
)
LABELLED = tuple(column.name for column in COLUMNS)

CLASSES = classes(
    {
        BENIGN: "Benign|normal",
        "DoS": "apache2, back, land, mailbomb, neptune, pod, processtable, smurf, teardrop, udpstorm, worm",
        "Probe": "ipsweep, mscan, nmap, portsweep, saint, satan",
        "R2L": """ftp_write, guess_passwd, httptunnel, imap, multihop, named, phf, sendmail,
            snmpgetattack, snmpguess, spy, warezclient, warezmaster, xlock, xsnoop""",
        "U2R": "buffer_overflow, loadmodule, perl, ps, rootkit, sqlattack, xterm",
        "Attack": "Attack|anomaly",
    }
)


def _labels_end_in_a_stop(sample: Sample) -> bool:
    return any(label.endswith(".") for label in sample.cells.get("label", ()))


NSL_KDD = Format(
    name="nsl-kdd",
    title="NSL-KDD",
    columns=COLUMNS,
    classes=CLASSES,
    # The difficulty score is derived from the label, so it is never read.
    layouts={"text": (*LABELLED, "difficulty"), "arff": LABELLED, "unlabelled": LABELLED[:-1]},
    like="kdd",
    claims=lambda sample: not _labels_end_in_a_stop(sample),
    is_test=lambda file, rows: "kddtest" in file.lower(),
)

KDD99 = replace(
    NSL_KDD,
    name="kdd99",
    title="KDD Cup 99",
    layouts={"text": LABELLED},
    order="position",
    claims=_labels_end_in_a_stop,
    is_test=lambda file, rows: file.lower().rpartition("/")[2].startswith("corrected"),
)
