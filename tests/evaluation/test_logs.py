import gzip
from collections import Counter
from ipaddress import ip_network

import pytest

from evaluation.labels import Role
from evaluation.lines import is_page, read
from evaluation.logs import Part, build, real_log
from evaluation.plant import PAGES
from tests.evaluation.site import FIREFOX, site_log

NAME = "small-business"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    (folder / "logs").mkdir()
    real_log(folder, NAME).write_bytes(gzip.compress("\n".join(site_log()).encode()))
    return folder


@pytest.fixture(scope="module")
def tuning(data):
    return build(Part.TUNING, NAME, data, 0)


def lines_of(labelled, role):
    return [line for line in labelled.lines if labelled.labels[line.client].role is role]


def test_a_log_is_written_in_time_order_and_the_same_each_time(data, tuning, tmp_path):
    build(Part.TUNING, NAME, data, 0).write(tmp_path / "access.log")
    assert list(read(tmp_path / "access.log")) == tuning.lines
    assert sorted(tuning.lines, key=lambda line: line.epoch) == tuning.lines
    labels = (tmp_path / "access.log.labels.csv").read_text().splitlines()
    assert len(labels) == 1 + len({line.client for line in tuning.lines})


def test_the_parts_share_no_real_request_and_no_campaign(data, tuning):
    held_out = build(Part.HELD_OUT, NAME, data, 0)
    early, late = (lines_of(part, Role.REAL_BROWSER) for part in (tuning, held_out))
    assert early + late == [line for line in read(real_log(data, NAME)) if line.agent == FIREFOX]
    assert early[-1].epoch < late[0].epoch
    assert set(tuning.labels.values()) != set(held_out.labels.values())


def test_each_campaign_has_its_size_and_an_agent_of_the_sites_browsers(tuning):
    planted = lines_of(tuning, Role.PLANTED)
    assert Counter(tuning.labels[x.client].kind for x in planted if is_page(x.target)) == PAGES
    assert {line.agent for line in planted} == {FIREFOX}
    assert Counter(label.kind for label in tuning.labels.values())["swarm"] > 3400


def test_a_disguised_crawler_keeps_its_pages_and_neighbours_and_nothing_that_names_it(tuning):
    hidden = lines_of(tuning, Role.DISGUISED)
    assert [(line.target, line.agent) for line in hidden] == [("/a", FIREFOX)] * 4
    assert not [line for line in tuning.lines if "Bot" in line.text or "36.1.2." in line.text]
    assert len({line.client for line in hidden}) == 2
    assert len({ip_network((line.client, 24), strict=False) for line in hidden}) == 1
