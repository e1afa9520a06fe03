"""Rules for tests."""

from crawlwall.rules.files import parse_draft

EVERYTHING = r"""name: shop
ipv4_network_prefix: 16
ipv6_network_prefix: 56
short_gap: 1s500ms
session_cookies: [JSESSIONID, ASP.NET_SessionId]
user_cookies: [user]
query_fields: [origin]

sites:
  - {name: shop, hosts: [shop.example, www.shop.example]}

filters:
  - {name: assets, field: target, pattern: '.*\.(css|js)(\?.*)?'}
  - name: Assets
    note: 'It''s off: 100% "off" 😀'
    enabled: false
    pattern: '/图片/.*'

critical_pages:
  - {name: search, pattern: '/search'}

traps:
  - {name: hidden, pattern: '/hidden/.*'}

tags:
  - {name: z-first, group: kind, value: 'no', pattern: '/a/.*'}
  - {name: a-second, group: kind, value: '010', field: referer, pattern: '\d{4}', occurrences: 0}

extractors:
  - {name: json, into: origin, source: form, parameter: json, json_path: '$.legs[0].from'}
  - {name: xml, into: origin, path: '/book', source: body, xml_path: '/trip/@from'}

known_offenders:
  - name: seen
    ranges: [198.51.100.7/32, '2001:db8::/32']

exemptions:
  - name: office
    reason: Our staff
    ranges:
      - 192.0.2.0/28
      - 192.0.2.16/28
      - 192.0.2.32/28
      - 192.0.2.48/28
      - 192.0.2.64/28
    expires: '2030-01-31T18:00:00Z'
    sites: [shop]
  - name: payments
    reason: Callbacks
    path: '/pay/.*'
  - name: partner
    reason: Contract
    header: x-key
    secret_sha256: '2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b'

crawlers:
  ai: judge
  GPTBot: welcome

policies:
  - name: fast
    scope: network
    window: 5m
    slide: 1m
    threshold: 3
    action: challenge
    duration: 1d
    sites: [shop]
    rules:
      - {indicator: requests, above: 0, weight: 2}
      - {indicator: min_critical_gap_ms, below: 500}
      - {indicator: user_agents, above: 5, weight: 0, enabled: false}
"""


def rules_of(text):
    return parse_draft(text.encode(), "rules.yaml").rules


def with_filter(rules, name):
    added = rules_of(f"filters: [{{name: {name}, pattern: /{name}}}]").filters
    return rules.model_copy(update={"filters": rules.filters + added})


def filter_names(rules):
    return [rule.name for rule in rules.filters]
