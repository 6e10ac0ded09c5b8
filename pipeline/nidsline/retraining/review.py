"""Which rows must wait for a person, rather than become benign because nobody has labelled them."""

import polars as pl
from scipy.stats import binom

SUSPECT = "possible attack"  # a challenger must go on alerting on these
STRAY = "stray alert"  # any two models differ on these, so they decide nothing
INCIDENT = "part of an incident"  # though the model raised no alert
UNLIKELY = 1e-3  # the probability below which a number of alerts is not put down to chance
FEWEST_ALERTS = 50  # of one host, for a possible attack
FEWEST_ROWS = 20  # for a host to have an alert rate
FEWEST_HOSTS = 5  # for a network to have a usual one
MOSTLY = 0.5
MOST_BUDGETS = 5  # that the alerts of one-off hosts may come to, as drift
NEAR = 3  # times the threshold's odds

ALERT = pl.col("alert")


def rows_to_hold(scored: pl.DataFrame, budget: float, threshold: float) -> pl.DataFrame:
    """Of the rows that the deployed model has `scored`, those beyond its false-alarm `budget`, with why.

    Drift is not held: alerts just past the `threshold`, which are spread over many hosts.
    """
    host, peer = (pl.col(n) if n in scored else pl.lit(None, pl.String) for n in ("src_ip", "dst_ip"))
    rows = scored.with_columns(host=host, peer=peer)
    hosts = rows.group_by("host").agg(rows=pl.len(), alerts=ALERT.sum(), rate=ALERT.mean())
    rates = hosts.filter(pl.col("rows") >= FEWEST_ROWS)["rate"]
    usual = (rates.quantile(0.5, "lower") or 0) if len(rates) >= FEWEST_HOSTS else 0

    # A host that stands out loses its alerts, and its other flows to any peer that many of them go to.
    chance = binom.sf(hosts["alerts"] - 1, hosts["rows"], min(max(budget, 2 * usual), MOSTLY))
    noisy = hosts.filter((chance * len(hosts) < UNLIKELY) & (len(hosts) > 1))["host"].drop_nulls()
    of_noisy = pl.col("host").is_in(noisy.implode()).fill_null(False)
    of_noisy &= ALERT | (ALERT.mean().over("host", "peer") >= MOSTLY / 2)
    held, rest = [rows.filter(of_noisy)], rows.filter(~of_noisy)

    if binom.sf(rest["alert"].sum() - 1, len(rest), budget) < UNLIKELY:
        # A host with few rows has no rate of its own, so such hosts are taken together.
        known = pl.len().over("host") >= FEWEST_ROWS
        others = rest.filter(~known)
        spread = others.filter(ALERT)["host"].n_unique() >= FEWEST_ROWS
        mild = spread and others["alert"].sum() <= MOST_BUDGETS * budget * len(others)
        is_drift = (
            pl.when(known)
            .then((ALERT.mean().over("host") < MOSTLY) & (mild or usual > budget))
            .otherwise(mild)
        )
        is_drift &= pl.col("attack_score") <= NEAR * threshold / (1 + (NEAR - 1) * threshold)
        held.append(rest.filter(ALERT & ~is_drift))

    is_suspect = (ALERT.sum().over("host") >= FEWEST_ALERTS) & pl.col("host").is_in(noisy.implode())
    is_suspect = is_suspect.fill_null(False) | (pl.col("attack_score").rank("ordinal") > budget * len(rows))
    reason = pl.when(is_suspect).then(pl.lit(SUSPECT)).otherwise(pl.lit(STRAY))
    return pl.concat(held).with_columns(review=reason).drop("host", "peer").sort("file", "line")
