"""CICFlowMeter's column names, with their words in any order and abbreviated in any usual way."""

import re
from functools import lru_cache

SYNONYMS = """fwd|forward|forwards|fw|fwrd bwd|backward|backwards|bw|bwrd|bkwd|bckwd|back
    packet|packets|pkt|pkts|pckt|pckts|pack|packs byte|bytes|byt|byts length|lengths|len|lens|lngth
    size|sizes|sz mean|avg|average|ave max|maximum min|minimum variance|var
    std|stdev|stddev|sd|standard|deviation|dev total|tot|ttl|sum count|counts|cnt|number|num flag|flags|flg
    header|headers|hdr|hdrs|head segment|segments|seg|segs bulk|blk|b rate|rt second|seconds|sec|s|ps
    init|initial|ini window|win|wnd act|actual data active|atv idle|idl flow|fl sub duration|dur
    iat|inter|arrival time down up ratio fin syn rst|reset psh|push|pst ack urg|urgent cwr|cwe ece
    src|source dst|dest|destination ip|addr|address port of per in""".split()
WORDS = {spelling: group.partition("|")[0] for group in SYNONYMS for spelling in group.split("|")}
WORD = re.compile("|".join(sorted(WORDS, key=len, reverse=True)))
OPTIONAL = {"total", "count", "flag", "time", "of", "per", "in"}


@lru_cache(1 << 12)
def words(spelling: str) -> frozenset[str] | None:
    """The words that tell this column from the others, or None if the name has a word of another kind."""
    pieces = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spelling).lower())
    found = WORD.findall(" ".join(pieces))
    if "".join(found) != "".join(pieces):
        return None
    meant = {WORDS[word] for word in found} - OPTIONAL
    if "size" in meant and meant != {"packet", "size", "mean"}:  # the meter has that beside the mean length
        meant = meant - {"size"} | {"length"}
    if "window" in meant:
        meant -= {"byte", "length"}
    if meant in ({"fwd", "byte"}, {"bwd", "byte"}, {"fwd", "length"}, {"bwd", "length"}):
        meant = meant - {"byte"} | {"packet", "length"}
    return frozenset(meant) or None
