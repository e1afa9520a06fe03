# An airline's booking site, whose fare queries are what crawlers come for.
format: 1
name: airline
ipv4_network_prefix: 16
short_gap: 2s
session_cookies: [JSESSIONID]
user_cookies: [userId4logCookie]
query_fields: [origin, destination]

filters:
  - name: pages
    pattern: '(?i).*\.html?'
  - name: styles-and-scripts
    pattern: '(?i).*\.(?:css|js)'
  - name: images-and-fonts
    pattern: '(?i).*\.(?:png|jpe?g|gif|webp|svg|ico|woff2?)'

critical_pages:
  - name: fare-query
    pattern: '.*/B2C40/query/jaxb/\w+/query\.ao.*'

# Within a group, the first match wins.
tags:
  - {name: international, group: flight, value: international, pattern: '.*/B2C40/\w+/jaxb/inter\w*/.*'}
  - {name: domestic, group: flight, value: domestic, pattern: '.*/B2C40/\w+/jaxb/.*'}
  - {name: query, group: step, value: query, pattern: '.*/B2C40/query/.*'}
  - {name: passenger, group: step, value: passenger, pattern: '(?i).*/passenger\w*\.html?'}
  - {name: booking, group: step, value: booking, pattern: '.*/B2C40/book\w*/.*'}
  - {name: payment, group: step, value: payment, pattern: '(?i).*/pay(?:ment)?(?:\.html?|\.ao|/.*)?'}
  - {name: one-way, group: travel, value: one-way, field: referer, pattern: '\d{4}-\d{2}-\d{2}', occurrences: 1}
  - {name: round-trip, group: travel, value: round-trip, field: referer, pattern: '\d{4}-\d{2}-\d{2}', occurrences: 2}

# For each field, the first extractor that finds a value wins.
extractors:
  - {name: origin-json-field, into: origin, source: form, parameter: json, json_path: $.depcity}
  - {name: origin-form, into: origin, source: form, parameter: depcity}
  - {name: origin-json, into: origin, source: body, json_path: $.depcity}
  - {name: origin-xml, into: origin, source: body, xml_path: /query/depcity}
  - {name: origin-query, into: origin, source: query, parameter: depcity}
  - {name: origin-short-query, into: origin, source: query, parameter: c1}
  - {name: destination-json-field, into: destination, source: form, parameter: json, json_path: $.arrcity}
  - {name: destination-form, into: destination, source: form, parameter: arrcity}
  - {name: destination-json, into: destination, source: body, json_path: $.arrcity}
  - {name: destination-xml, into: destination, source: body, xml_path: /query/arrcity}
  - {name: destination-query, into: destination, source: query, parameter: arrcity}
  - {name: destination-short-query, into: destination, source: query, parameter: c2}
  - {name: date-json-field, into: date, source: form, parameter: json, json_path: $.flightdate}
  - {name: date-form, into: date, source: form, parameter: flightdate}
  - {name: date-json, into: date, source: body, json_path: $.flightdate}
  - {name: date-xml, into: date, source: body, xml_path: /query/flightdate}
  - {name: date-query, into: date, source: query, parameter: flightdate}
  - {name: date-short-query, into: date, source: query, parameter: d1}
  - {name: flight-number, into: flight_number, source: form, parameter: json, json_path: $.flightno}
  - {name: contact, into: contact, source: form, parameter: json, json_path: $.mobile}

policies:
  - name: fare-scraping
    note: >-
      A busy office can reach any of these counts, so it is challenged, not blocked. Its
      network's volume and one quick double click together stay below the threshold.
    window: 5m
    slide: 1m
    rules:
      - {indicator: critical_requests, above: 60, weight: 4}
      - {indicator: short_critical_gaps, above: 30, weight: 4}
      - {indicator: distinct_queries, above: 30, weight: 4}
      - {indicator: critical_sessions, above: 20, weight: 2}
      - {indicator: user_agents, above: 20, weight: 2}
      - {indicator: requests, above: 600, weight: 2}
      - {indicator: network_requests, above: 3000, weight: 1}
      - {indicator: min_critical_gap_ms, below: 500, weight: 1}
    threshold: 8
    action: challenge
    duration: 1h

  - name: steady-fare-scraping
    window: 5m
    slide: 1m
    rules:
      - {indicator: critical_requests, above: 100}
    action: challenge
    duration: 1h
