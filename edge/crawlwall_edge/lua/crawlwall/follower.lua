-- Keeps the store equal to Redis's decisions, a small step at a time.
--
-- Changes are applied in order. A resync scans all keys into a new generation, and then sweeps
-- the older ones away. Changes go on between its slices, and its place is in shared memory, so
-- neither a new block nor a reload has to wait for it.

local chores = require("crawlwall.chores")
local cjson = require("cjson")
local health = require("crawlwall.health")
local settings = require("crawlwall.settings")
local store = require("crawlwall.store")

local state = ngx.shared.crawlwall_sync
local CHANGES, DECISION = "crawlwall:1:changes", "crawlwall:1:d:"
local SLICE = 1000
-- Work that is not urgent waits this many times as long as it took.
local SWEEP_REST, FIRST_SWEEP_REST, RETRY_REST = 100, 5, 20

-- Thrown when, during a wait, a reload has given the work to a new worker.
local HANDED_OVER = {}

local function still_mine(reply, problem)
    if not chores.are_mine() then
        error(HANDED_OVER)
    end
    return assert(reply, problem)
end

local function change_of(item)
    local fields = {}
    for place = 1, #item[2], 2 do
        fields[item[2][place]] = item[2][place + 1]
    end
    local entry, value = fields.entry or "", fields.value or ""
    return tonumber(item[1]:match("^%d+")), entry, value, entry .. " " .. value
end

local function put(at, entry, value)
    if not store.put(entry, value, at.generation) then
        at.overflow = at.overflow + 1
    end
end

local function start_resync(client, at, epoch)
    local newest = still_mine(client:xrevrange(CHANGES, "+", "-", "COUNT", 1))[1]
    at.change, at.last = 0, nil
    if newest then
        local number, _, _, text = change_of(newest)
        at.change, at.last = number, text
    end
    at.epoch, at.generation, at.overflow = epoch, at.generation + 1, 0
    at.cursor, at.unswept, at.started = "0", settings.shards, ngx.now()
end

-- How many changes were applied; nil when the stream is not the one we were reading. The last
-- change is read again, because a Redis restored from a backup reuses numbers under the same epoch.
local function apply_changes(client, at)
    local first = ("%d-0"):format(at.change)
    local items = still_mine(client:xrange(CHANGES, first, "+", "COUNT", SLICE + 1))
    if at.change > 0 and not items[1] then
        return nil
    end
    local before = at.change
    for _, item in ipairs(items) do
        local number, entry, value, text = change_of(item)
        if number == at.change + 1 then
            put(at, entry, value)
            at.change, at.last = number, text
        elseif number ~= at.change or text ~= at.last then
            return nil
        end
    end
    return at.change - before
end

local function scan_slice(client, at)
    local found = still_mine(client:scan(at.cursor, "MATCH", DECISION .. "*", "COUNT", SLICE))
    local keys = found[2]
    if keys[1] then
        for place, value in ipairs(still_mine(client:mget(unpack(keys)))) do
            put(at, keys[place]:sub(#DECISION + 1), value ~= ngx.null and value or "")
        end
    end
    at.cursor = found[1] ~= "0" and found[1] or nil
end

local sweeps, sweep_at = 0, 0

local function sweep_after_scan(at)
    at.complete = at.generation
    still_mine(store.sweep(at.unswept, at.complete))
    at.unswept, sweeps = at.unswept - 1, sweeps + 1
    if at.unswept == 0 then
        at.retry_at = ngx.now() + math.max(2, (ngx.now() - at.started) * RETRY_REST)
    end
end

local function sweep_expired(at)
    ngx.update_time()
    local started = ngx.now()
    if started >= sweep_at then
        still_mine(store.sweep(sweeps % settings.shards + 1, at.complete))
        ngx.update_time()
        sweeps = sweeps + 1
        -- A worker's first round is hurried, since a reload has left the filter to be filled.
        local rest = sweeps < settings.shards and FIRST_SWEEP_REST or SWEEP_REST
        sweep_at = ngx.now() + (ngx.now() - started) * rest
    end
end

local function advance(client, at, epoch)
    local applied = at.epoch == epoch and apply_changes(client, at)
    local room_may_be_free = at.overflow > 0 and at.unswept == 0 and ngx.now() >= at.retry_at
    if not applied or room_may_be_free then
        start_resync(client, at, epoch)
    elseif at.cursor then
        scan_slice(client, at)
    elseif at.unswept > 0 then
        -- A step after the last slice, so the epoch is known to have lasted through the scan.
        sweep_after_scan(at)
    elseif applied < SLICE then
        sweep_expired(at)
        return false
    end
    return true
end

local M = {}

-- True while the store is behind Redis.
function M.step(client, epoch)
    local saved = state:get("position")
    local at = saved and cjson.decode(saved) or { generation = 0, overflow = 0 }
    local ok, behind = pcall(advance, client, at, epoch)
    if behind == HANDED_OVER then
        return true
    end
    assert(ok, behind)
    assert(state:safe_set("position", cjson.encode(at)))
    if at.unswept == 0 or at.overflow > (state:get("overflow") or 0) then
        state:safe_set("overflow", at.overflow)
    end
    if at.overflow > 0 and not behind then
        health.warn("shared memory is full", at.overflow .. " decisions left out; raise --capacity")
    end
    return behind
end

return M
