"""Indicators, findings, decisions and verdicts in the plainest Python, to hold Spark's against."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from itertools import pairwise

from crawlwall.model.policies import Action

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LATENESS = timedelta(seconds=30)
REACTION = timedelta(seconds=5)


def key_of(request, scope, rules):
    if scope == "client":
        return request["client_key"]
    own = ip_network(request["client_key"])
    prefix = rules.ipv4_network_prefix if own.version == 4 else rules.ipv6_network_prefix
    return str(own.supernet(new_prefix=prefix))


def distinct(values):
    return len(set(values) - {None}) or None


def values(own, neighbours, rules):
    critical = [r for r in own if r["critical"]]
    gaps = [later - earlier for earlier, later in pairwise(sorted(r["time"] for r in critical))]
    queries = [tuple((r["fields"] or {}).get(name) for name in rules.query_fields) for r in own]
    return {
        "requests": len(own),
        "network_requests": len(neighbours),
        "critical_requests": len(critical),
        "user_agents": distinct(r["user_agent"] for r in own),
        "distinct_queries": distinct(query for query in queries if any(query)),
        "critical_sessions": distinct(r["session"] for r in critical),
        "min_critical_gap_ms": min(gaps) // timedelta(milliseconds=1) if gaps else None,
        "short_critical_gaps": sum(gap < rules.short_gap for gap in gaps) if gaps else None,
        "distinct_pages": distinct(r["path"] for r in own),
        "direct_pages": distinct(r["target"] for r in own if r["direct"]),
        "referring_pages": distinct(r["referer"] for r in own),
        "missing_pages": distinct(r["path"] for r in own if r["status"] == 404),
        "offender_requests": sum(r["known_offender"] for r in own),
    }


def windows(requests, rules, scope, window):
    """For each site, key and start: the key's requests in the window, and its network's."""
    own, networks, network_of = {}, {}, {}
    for request in requests:
        key, network = key_of(request, scope, rules), key_of(request, "network", rules)
        network_of[key] = network
        start = request["time"] - (request["time"] - EPOCH) % window.slide
        while request["time"] < start + window.length:
            own.setdefault((request["site"], key, start), []).append(request)
            networks.setdefault((request["site"], network, start), []).append(request)
            start -= window.slide
    return {
        (site, key, start): (theirs, networks[site, network_of[key], start])
        for (site, key, start), theirs in own.items()
    }


def indicators(requests, rules, scope, window):
    counted = [r for r in requests if r["shield"] != "exempt"]
    return {at: values(*seen, rules) for at, seen in windows(counted, rules, scope, window).items()}


def hits(rule, value):
    if value is None:
        return False
    return value > rule.above if rule.below is None else value < rule.below


def undoable(rule):
    return (rule.below is None) == (rule.indicator == "min_critical_gap_ms")


def findings(requests, rules, now):
    """Replays each window request by request, until the score is enough."""
    judged = [r for r in requests if r["shield"] is None]
    found = {}
    for policy in rules.policies:
        spans = windows(judged, rules, policy.scope, policy.windows) if policy.enabled else {}
        for (site, key, start), (own, neighbours) in spans.items():
            if policy.sites and site not in policy.sites:
                continue
            close = start + policy.window + LATENESS
            for moment in sorted({r["time"] for r in neighbours}) + [close] * (close <= now):
                so_far = ([r for r in some if r["time"] <= moment] for some in (own, neighbours))
                seen = values(*so_far, rules)
                counted = [
                    rule
                    for rule in policy.rules
                    if rule.enabled
                    and rule.weight
                    and (moment == close or not undoable(rule))
                    and hits(rule, seen[rule.indicator])
                ]
                if (score := sum(rule.weight for rule in counted)) >= policy.threshold:
                    evidence = [(rule.indicator, seen[rule.indicator]) for rule in counted]
                    found[policy.name, site, key, start] = (moment, score, evidence)
                    break
    return found


def decisions(found, rules):
    policies = {policy.name: policy for policy in rules.policies}

    def order(item):
        (name, _, _, start), (moment, _, _) = item
        policy = policies[name]
        return moment, -list(Action).index(policy.action), -policy.duration, name, start

    made, ends, earlier = [], {}, Counter()
    for (name, site, key, start), (moment, _, _) in sorted(found.items(), key=order):
        policy = policies[name]
        if start >= ends.get((site, policy.scope, key), EPOCH):
            # This traffic is too short for a repeater to be forgotten.
            duration = policy.duration * min(2 ** earlier[site, policy.scope, key], 8)
            earlier[site, policy.scope, key] += 1
            until = ends[site, policy.scope, key] = moment + REACTION + duration
            made.append((site, policy.scope, key, policy.action, moment + REACTION, until, name))
    return made


def verdict(request, made, rules):
    actions = [
        action
        for site, scope, key, action, decided_at, until, _ in made
        if (site, key) == (request["site"], key_of(request, scope, rules))
        and decided_at < request["time"] < until
        and request["shield"] is None
    ]
    return max(actions, key=list(Action).index, default="allow")
