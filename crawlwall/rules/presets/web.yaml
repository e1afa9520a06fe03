# For any site, with no tuning. It judges breadth, since people and their apps repeat a few
# addresses while crawlers walk through many. People may share an address, so volume is
# challenged or throttled, never blocked.
format: 1
name: web
session_cookies: [JSESSIONID, PHPSESSID, ASP.NET_SessionId, sessionid, connect.sid, laravel_session]

filters:
  - name: styles-and-scripts
    pattern: '(?i).*\.(?:css|js|mjs|map|wasm|webmanifest)'
  - name: images
    pattern: '(?i).*\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp)'
  - name: fonts
    pattern: '(?i).*\.(?:woff2?|ttf|otf|eot)'
  - name: media
    pattern: '(?i).*\.(?:mp4|webm|m4s|m3u8|mpd|ts|mp3|ogg|vtt|pbf|mvt)'
  - name: framework-assets
    pattern: '/(?:_next/(?:static/|image)|_nuxt/|cdn-cgi/).*'

critical_pages:
  - name: sign-in
    field: request
    pattern: '(?i)POST .*/(?:wp-login\.php|xmlrpc\.php|log_?in|sign[_-]?in|sign[_-]?up|register)[/?. ].*'

policies:
  - name: fast-crawl
    note: Browsers send a referer, and nobody reads a new page every few seconds for minutes.
    window: 5m
    slide: 1m
    rules:
      - {indicator: direct_pages, above: 100}
      - {indicator: referring_pages, above: 100}
      - {indicator: distinct_pages, above: 1000}
    action: challenge
    duration: 4h

  - name: slow-crawl
    window: 1h
    slide: 20m
    rules:
      - {indicator: direct_pages, above: 300}
      - {indicator: referring_pages, above: 400}
    action: challenge
    duration: 4h

  - name: probing
    note: Guesses at addresses. A page with broken links gives people 404s too, but with a referer.
    window: 5m
    slide: 1m
    rules:
      - {indicator: missing_pages, above: 30}
      - {indicator: direct_pages, above: 30}
    threshold: 2
    action: challenge
    duration: 4h

  - name: sign-in-hammering
    window: 5m
    slide: 1m
    rules:
      - {indicator: critical_requests, above: 100}
    action: throttle
    duration: 1h

  - name: flood
    note: Twenty requests a second for five minutes, not counting assets.
    window: 5m
    slide: 1m
    rules:
      - {indicator: requests, above: 6000}
    action: throttle
    duration: 10m
