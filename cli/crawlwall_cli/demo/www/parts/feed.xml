<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0">
  <channel>
    <title>Offers</title>
    <link>https://air.example/</link>
    <description>There are none today.</description>
  </channel>
</rss>
