-- How this nginx is doing, as it reports to Redis.

local health = require("crawlwall.health")
local settings = require("crawlwall.settings")
local store = settings.enforce and require("crawlwall.store")
local switch = require("crawlwall.switch")

local state = ngx.shared.crawlwall_sync

return function()
    return {
        synced_at = state:get("synced-at") or 0,
        entries = store and store.entries() or 0,
        overflow = state:get("overflow") or 0,
        off = switch.off,
        dropped_events = health.counted("dropped_events"),
        challenges_served = health.counted("challenges_served"),
        challenges_passed = health.counted("challenges_passed"),
        errors = health.counted("errors"),
    }
end
