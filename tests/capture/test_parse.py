import pytest

from capture.build import (
    ARP,
    CLIENT,
    CLIENT6,
    LINKS,
    SERVER,
    SERVER6,
    ethernet,
    flows,
    icmp,
    ip,
    meter,
    payload,
    pcap,
    sizes,
    tcp,
    timed,
    traffic,
    udp,
)

both_versions = pytest.mark.parametrize("client, server", [(CLIENT, SERVER), (CLIENT6, SERVER6)])
BYTES = "Total Length of Fwd Packet"


@pytest.mark.parametrize("link", LINKS)
def test_every_link_type_gives_the_same_flows(link):
    packets, (number, wrap) = traffic(link), LINKS[link]
    found, _ = meter(pcap([(time, wrap(packet)) for time, packet in packets], number))
    assert found.equals(meter(pcap(packets))[0])


@both_versions
def test_a_flow_is_named_by_its_ends_whatever_the_extension_headers(client, server):
    found = flows(tcp(client, server, size=5, options=12, extensions=(0, 43, 51, 60)))
    named = found.select("Src IP", "Src Port", "Dst IP", "Dst Port", "Protocol", BYTES, "Fwd Header Length")
    assert named.rows() == [(*client, *server, 6, 5, 32)]
    assert found["Flow ID"].item() == f"{client[0]}-{server[0]}-40000-80-6"


@both_versions
def test_icmp_has_a_type_a_code_and_a_size(client, server):
    found = flows(icmp(client, server, 8, 0, 56), icmp(server, client, 0, 0, 56), icmp(server, client, 3, 1))
    assert sizes(found) == [(1, 1), (1, 0)]
    assert found.select("ICMP Type", "ICMP Code", "Src Port", BYTES).rows() == [(8, 0, 0, 56), (3, 1, 0, 0)]


def test_a_snap_length_that_keeps_the_headers_changes_nothing():
    packets = traffic(0)
    assert any(len(packet) > 96 for _, packet in packets)
    assert meter(pcap(packets, snap=96))[0].equals(meter(pcap(packets))[0])


@pytest.mark.parametrize("link", LINKS)
def test_a_packet_cut_at_any_byte_is_whole_in_size_or_excluded(link):
    number, wrap = LINKS[link]
    for packet in (tcp(size=9), tcp(CLIENT6, SERVER6, size=9, extensions=(0, 51))):
        frame, enough = wrap(packet), len(wrap(packet)) - 13
        found, counts = meter(*(pcap(timed(frame), number, snap=snap) for snap in range(len(frame) + 1)))
        assert counts.excluded == {"headers cut short": enough}
        assert found[BYTES].item() == 9 * 14


def test_segmentation_offload_leaves_the_size_to_the_frame():
    packet = tcp(size=3000)
    assert flows(packet[:2] + bytes(2) + packet[4:])[BYTES].item() == 3000


@both_versions
def test_fragments_count_towards_the_flow_of_their_first(client, server):
    def later(datagram):
        return ip(client[0], server[0], 17, payload(100), (datagram, 808, False))

    first = udp(client, server, 800, fragment=(7, 0, True))
    found, counts = meter(pcap(timed(later(7), first, later(8), later(7), 61, later(7))))
    columns = ("Dst Port", "Total Fwd Packet", BYTES, "Fwd Header Length", "Fwd Seg Size Min")
    assert found.select(columns).rows() == [(80, 2, 900, 8, 8)]
    assert counts.excluded == {"fragment without its start": 3}


def test_every_packet_is_metered_or_excluded_for_a_reason():
    short_tcp_header = tcp()[:32] + b"\x40" + tcp()[33:]
    odd = (b"\x44" + udp()[1:], short_tcp_header, ip(CLIENT[0], SERVER[0], 47, bytes(30)))
    found, counts = meter(pcap(timed(ARP, *map(ethernet, odd)), 1))
    assert found["Protocol"].to_list() == [47]
    assert counts.summary() == "1 of 4 packets metered into 1 flow; excluded: malformed headers 2, not IP 1."
