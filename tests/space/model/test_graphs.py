import itertools

import networkx
import numpy as np

from perfhd.space.model.graphs import INPUT, OUTPUT, Graphs, on_a_path


def drawn(ops, feeds):
    graph = networkx.from_numpy_array(feeds.astype(int), create_using=networkx.DiGraph)
    networkx.set_node_attributes(graph, dict(enumerate(ops)), "op")
    return graph


def test_cells_of_seven_nodes_have_one_fingerprint_only_if_they_are_one_graph():
    rng = np.random.default_rng(0)
    feeds = np.triu(rng.random((60_000, 7, 7)) < 0.45, 1)
    ops = np.tile([INPUT, 0, 0, 0, 0, 0, OUTPUT], (len(feeds), 1))  # with one operation, only the wiring tells
    whole = on_a_path(ops, feeds).all(axis=1)
    ops, feeds = ops[whole], feeds[whole]
    fingerprints = Graphs.canonical(ops, feeds).fingerprints
    order = np.argsort(fingerprints)
    twins = [(a, b) for a, b in itertools.pairwise(order) if fingerprints[a] == fingerprints[b]]
    assert len(twins) > 100
    assert all(networkx.is_isomorphic(drawn(ops[a], feeds[a]), drawn(ops[b], feeds[b]), dict.__eq__) for a, b in twins)


def test_the_stated_limit_is_two_rings_of_four_nodes_against_one_of_eight():
    feeds = np.zeros((2, 10, 10), dtype=bool)
    feeds[:, 0, 1:5] = feeds[:, 5:9, 9] = True
    for node in range(4):
        feeds[0, 1 + node, [5 + node, 5 + (node + 1) % 4]] = True
        feeds[1, 1 + node, [5 + node, 5 + (node ^ 1)]] = True
    ops = np.tile([INPUT, *[0] * 8, OUTPUT], (2, 1))
    assert not networkx.is_isomorphic(*map(drawn, ops, feeds, strict=True))
    assert len(set(Graphs.canonical(ops, feeds).fingerprints)) == 1
