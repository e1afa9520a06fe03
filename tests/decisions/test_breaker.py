from crawlwall.decisions import manual, switching
from crawlwall.decisions.breaker import HELD, trips
from crawlwall.decisions.explain import audit_trail
from tests.decisions.desk import CRAWLER, HOUR, OTHER, crowd, finding, now


def states(made):
    return {decision.state for decision in made}


def test_it_trips_beyond_a_tenth_of_the_clients_and_holds_all_that_follow_on_that_site(desk):
    desk.enforce(site="*")
    at = now()
    assert states(desk.record(*crowd(60), at=at) + desk.record(*crowd(40, 60), at=at)) == {
        "enforced"
    }
    assert trips(desk.ledger) == []

    held = finding()
    assert states(desk.record(held, at=at)) == {"held"}

    assert desk.record(held, finding()) == []
    assert states(desk.record(finding(OTHER), clients=10**6)) == {"held"}
    assert states(desk.record(finding(site="blog"))) == {"enforced"}
    manual.block(desk.ledger, "192.0.2.1", HOUR, "shop", "ann", "")
    assert len(desk.entries()) == 102
    assert trips(desk.ledger) == [("shop", 2)]
    assert audit_trail(desk.ledger, 2)[1].what.endswith("101 of 1,000 recent clients on shop")


def test_a_small_site_may_stop_a_few_and_the_count_fades(desk):
    desk.enforce()
    earlier = now() - HOUR
    assert states(desk.record(*crowd(25, at=earlier), clients=3, at=earlier)) == {"enforced"}
    assert states(desk.record(*crowd(24, 25), clients=3)) == {"enforced"}
    assert states(desk.record(*crowd(2, 50), clients=3)) == {"held"}


def test_a_network_counts_as_several_clients_and_an_observed_decision_as_none(desk):
    desk.enforce("swarm")
    networks = [finding(f"198.19.{n}.0/24", "swarm") for n in range(3)]
    assert states(desk.record(*crowd(99), *networks[:2], clients=3)) == {"observed", "enforced"}
    assert states(desk.record(networks[2], clients=3)) == {"held"}
    switching.drop(desk.ledger, HELD, "ann")
    small, large = (finding(f"198.19.{n}.0/24", "swarm", clients=n) for n in (4, 50))
    assert states(desk.record(small, clients=3)) == {"enforced"}
    assert states(desk.record(large, clients=500)) == {"held"}


def test_releasing_enforces_what_was_held_and_starts_the_count_again(desk):
    desk.enforce()
    desk.record(*crowd(20), clients=3)
    desk.record(*crowd(9, 20), finding(), clients=3)
    manual.allow(desk.ledger, CRAWLER, None, None, "ann", "")

    assert switching.release(desk.ledger, HELD, "ann") == 9

    assert (len(desk.stopped()), trips(desk.ledger)) == (29, [])
    assert states(desk.record(*crowd(20, 30), clients=3)) == {"enforced"}


def test_dropping_spends_the_evidence_so_that_it_does_not_trip_again_at_once(desk):
    desk.enforce()
    desk.record(*crowd(30), clients=3)

    assert switching.drop(desk.ledger, HELD, "ann") == 30

    assert desk.record(*crowd(30), clients=3) == trips(desk.ledger) == []
    assert desk.stopped() == {}
