-- The decisions in shared memory. Every worker reads them, and only the sync writes.
--
-- A key is an address block. Its value has a line for each site and scope that has a decision:
-- `<site> <scope> <action> <until> <reference> <generation>`. So a request costs one look-up for
-- the client and one for each network length, whatever sites there are. A spared client has a
-- line too, of no strength. A group's key is `g` and its text.
--
-- nginx locks a whole zone to list it, so there are many small ones. Entries carry no expiry of
-- nginx's own and are written with safe_set: nothing is ever evicted, and counts are exact.

local addresses = require("crawlwall.address")
local chores = require("crawlwall.chores")
local ffi = require("ffi")
local filter = require("crawlwall.filter")
local settings = require("crawlwall.settings")

ffi.cdef([[int32_t crawlwall_hash(const void *, size_t) __asm__("ngx_murmur_hash2");]])

local C, format = ffi.C, string.format
local state = ngx.shared.crawlwall_sync
local LINE = "(%S+) (%a) (%d) (%d+) (%S+) (%d+)\n"
local SCOPES = { client = "c", network = "n", group = "g", spared = "s" }
local GROUP, GROUP_KEY = SCOPES.group, "^[%dA-F]+%-[%dA-F]+/[%l_-]*$"
-- A challenge is the weakest, since a pass must not lift a throttle.
local ACTIONS, STRENGTHS = { "challenge", "throttle", "block" }, { spare = 0 }
for strength, action in ipairs(ACTIONS) do
    STRENGTHS[action] = strength
end
local KEYS_A_SLICE = 2000

local shards, count_keys, group_count_keys = {}, {}, {}
for number = 1, settings.shards do
    shards[number], count_keys[number] = ngx.shared["crawlwall_" .. number], "entries-" .. number
    group_count_keys[number] = "groups-" .. number
end

-- While there is none, no request's group need be worked out.
local M = { has_groups = false }

local function shard_of(key, size)
    local hash = C.crawlwall_hash(key, size or #key)
    return bit.band(hash, #shards - 1) + 1, hash
end

-- The stronger of `best` and this site's decisions on the key, which is given as bytes.
function M.strongest(best, site, key, size)
    local number, hash = shard_of(key, size)
    local value = filter.may_hold(number, hash) and shards[number]:get(ffi.string(key, size))
    if not value then
        return best
    end
    local now = ngx.now() * 1000
    for its_site, _, strength, ends, reference in value:gmatch(LINE) do
        strength, ends = tonumber(strength), tonumber(ends)
        local stronger = not best
            or strength > best.strength
            or strength == best.strength and ends > best.ends
        if stronger and strength > 0 and ends > now and (its_site == site or its_site == "*") then
            best = {
                action = ACTIONS[strength], strength = strength, ends = ends, reference = reference,
            }
        end
    end
    return best
end

function M.on_group(site, key)
    local decision = M.strongest(nil, site, GROUP .. key, #GROUP + #key)
    if decision then
        decision.group = key
    end
    return decision
end

function M.is_spared(site, key)
    for its_site, scope, _, ends in (shards[shard_of(key)]:get(key) or ""):gmatch(LINE) do
        if scope == SCOPES.spared and its_site == site and ends + 0 > ngx.now() * 1000 then
            return true
        end
    end
    return false
end

-- The lines that `keep` accepts, and how many it did not.
local function filtered(value, keep)
    local lines, dropped = "", 0
    for line in value:gmatch("[^\n]*\n") do
        if keep(line) then
            lines = lines .. line
        else
            dropped = dropped + 1
        end
    end
    return lines, dropped
end

local function line_of(start, value, generation)
    local action, ends, reference = value:match("^(%l+) (%d+) ([%w-]+)")
    if STRENGTHS[action] and #ends < 16 and #reference <= 32 and ends + 0 > ngx.now() * 1000 then
        return format("%s%d %s %s %d\n", start, STRENGTHS[action], ends, reference, generation)
    end
end

local function key_of(scope, text)
    if scope == "group" then
        return text:find(GROUP_KEY) and GROUP .. text
    end
    local address, length = addresses.parse_range(SCOPES[scope] and text or "")
    return address and addresses.block(address, length)
end

-- Takes an entry and its value as Redis has them. An empty, unknown or expired value removes.
-- False when there is no room.
function M.put(entry, value, generation)
    local site, scope, text = entry:match("^(%S+) (%S+) (%S+)")
    local key = key_of(scope, text)
    if not key then
        return true
    end
    local start = site .. " " .. SCOPES[scope] .. " "
    local number, hash = shard_of(key)
    local shard, line = shards[number], line_of(start, value, generation)
    local old, others, replaced = shard:get(key), "", 0
    if old then
        others, replaced = filtered(old, function(other) return other:sub(1, #start) ~= start end)
    end
    local new = others .. (line or "")
    filter.add(number, hash)
    if not shard:safe_set(key, new ~= "" and new or nil) then
        -- The attempt has freed the old value, so that at least still fits.
        shard:safe_set(key, old)
        return false
    end
    local added = (line and 1 or 0) - replaced
    if added ~= 0 then
        state:incr(count_keys[number], added, 0)
        if scope == "group" then
            state:incr(group_count_keys[number], added, 0)
        end
    end
    return true
end

-- Drops from one shard what has expired or is from before that generation.
function M.sweep(number, oldest_generation)
    local shard, now, count, hashes = shards[number], ngx.now() * 1000, 0, {}
    local groups = 0
    local function is_live(line)
        local _, scope, _, ends, _, generation = line:match(LINE)
        local live = ends + 0 > now and generation + 0 >= oldest_generation
        count = count + (live and 1 or 0)
        groups = groups + (live and scope == GROUP and 1 or 0)
        return live
    end
    for place, key in ipairs(shard:get_keys(0)) do
        local lines, dropped = filtered(shard:get(key) or "", is_live)
        if dropped > 0 then
            shard:safe_set(key, lines ~= "" and lines or nil)
        end
        if lines ~= "" then
            hashes[#hashes + 1] = select(2, shard_of(key))
        end
        if place % KEYS_A_SLICE == 0 then
            chores.pause()
            if not chores.are_mine() then
                return false
            end
        end
    end
    filter.replace(number, hashes)
    state:safe_set(count_keys[number], count)
    state:safe_set(group_count_keys[number], groups)
    return true
end

local function sum_of(keys)
    local total = 0
    for _, key in ipairs(keys) do
        total = total + (state:get(key) or 0)
    end
    return total
end

function M.entries()
    return sum_of(count_keys)
end

function M.refresh()
    M.has_groups = sum_of(group_count_keys) > 0
end

return M
