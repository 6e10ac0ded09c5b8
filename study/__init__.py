"""All five papers on real data: what is run, the records that are kept of it, and the page of results."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORDS, PAGE = ROOT / "reports/real", ROOT / "docs/results.md"
