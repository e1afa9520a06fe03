-- How this nginx is doing, as it reports to Redis.

local health = require("crawlwall.health")
local store = require("crawlwall.store")
local switch = require("crawlwall.switch")

local state = ngx.shared.crawlwall_sync

return function()
    return {
        synced_at = state:get("synced-at") or 0,
        entries = store.entries(),
        overflow = state:get("overflow") or 0,
        off = switch.off,
        dropped_events = health.counted("dropped_events"),
        errors = health.counted("errors"),
    }
end
