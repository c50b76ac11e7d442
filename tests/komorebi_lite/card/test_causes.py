"""What should make a program slower or faster does so, whatever the constants are."""

import numpy as np

from benchmarks.card_times import computing
from komorebi_lite.card import costs
from komorebi_lite.card.chip.noc import Network, route
from komorebi_lite.card.grid import NOC_COLUMNS, NOC_ROWS

PAGE = 2048


def test_there_and_back_is_once_round_each_ring_that_is_used():
    rng = np.random.default_rng(0)
    for _ in range(200):
        here, there = (tuple(map(int, rng.integers((NOC_COLUMNS, NOC_ROWS)))) for _ in range(2))
        rings = NOC_COLUMNS * (here[0] != there[0]) + NOC_ROWS * (here[1] != there[1])
        for noc in (0, 1):
            # Each route ends with the link out of the NoC.
            assert len(route(noc, here, there)) + len(route(noc, there, here)) == rings + 2


def test_reads_queue_at_one_bank_even_from_different_nocs():
    network = Network()
    network.read_dram(0, 0, 13, 3, 16 * PAGE)
    delay = network.read_dram(0, 1, 40, 3, PAGE) - Network().read_dram(0, 1, 40, 3, PAGE)
    assert abs(delay - 16 * PAGE / costs.BANK_BYTES_PER_CYCLE) < 1


def test_transfers_that_share_no_link_or_bank_do_not_delay_each_other():
    network = Network()
    network.read_dram(0, 0, 13, 3, 16 * PAGE)
    assert network.read_dram(0, 1, 13, 4, PAGE) == Network().read_dram(0, 1, 13, 4, PAGE)


def test_a_write_waits_longer_behind_another_cores_than_behind_its_own():
    def second_write_lands(first_sender):
        network = Network()
        network.write_l1(0, 0, first_sender, 3, PAGE)
        return network.write_l1(0, 0, 1, 3, PAGE)[1]

    assert second_write_lands(0) > second_write_lands(1)


def test_one_multicast_beats_a_write_to_each_receiver():
    receivers, network = range(1, 6), Network()
    one_by_one = max(network.write_l1(0, 0, 0, core, 8 * PAGE)[1] for core in receivers)
    assert Network().multicast(0, 0, 0, receivers, 8 * PAGE, False)[2] < one_by_one


def test_unpacking_and_packing_overlap():
    unpack, pack, both = (computing.through_registers(*n) for n in ((8, 0), (0, 8), (8, 8)))
    assert both == max(unpack, pack)


def test_a_transfer_that_is_held_up_keeps_the_links_ahead_of_it_idle():
    def crossing_lands(jam):
        network = Network()
        network.read_l1(0, 0, 1, 0, jam)
        network.read_l1(0, 0, 3, 0, PAGE)
        return network.read_l1(0, 0, 3, 2, PAGE)

    assert crossing_lands(8 * PAGE) > crossing_lands(64)


def test_a_linked_multicast_spares_the_next_its_reservation():
    fresh, linked = (Network().multicast(0, 0, 0, [1, 2], 4, it)[0] for it in (False, True))
    assert fresh - linked > costs.MULTICAST_SETUP
