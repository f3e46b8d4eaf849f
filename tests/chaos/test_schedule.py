from collections import Counter

from chaos.schedule import ALL_KINDS, Round, plan
from chaos.topology import RING, TRIANGLE, Topology

PLANS: list[dict[Topology, list[Round]]] = [
    plan(str(seed), len(ALL_KINDS), ALL_KINDS, [TRIANGLE, RING]) for seed in range(200)
]


def test_any_seed_has_every_kind() -> None:
    for each in PLANS:
        kinds = Counter(fault.kind for rounds in each.values() for faults in rounds for fault in faults)
        assert kinds == Counter(ALL_KINDS)


def test_over_many_seeds_every_kind_meets_every_topology() -> None:
    for topology in (TRIANGLE, RING):
        assert {fault.kind for each in PLANS for faults in each[topology] for fault in faults} == set(ALL_KINDS)


def test_a_harmless_fault_is_alone_in_its_round() -> None:
    rounds = [faults for each in PLANS for rounds in each.values() for faults in rounds]
    assert {len(faults) for faults in rounds if any(fault.kind.is_harmless for fault in faults)} == {1}
