-- This worker's copy of what the rules say about sites, proxies, filters, exemptions and cookies.

local chores = require("crawlwall.chores")
local cjson = require("cjson")
local paths = require("crawlwall.paths")
local ranges = require("crawlwall.ranges")
local settings = require("crawlwall.settings")

local shared = ngx.shared.crawlwall_sync

local function set_of(list)
    local set = {}
    for _, item in ipairs(list) do
        set[item] = true
    end
    return set
end

local function cookie_names(from_rules)
    local names, taken = { unpack(settings.cookies) }, set_of(settings.cookies)
    for _, name in ipairs(from_rules or {}) do
        names[#names + 1] = not taken[name] and name or nil
    end
    return names
end

local function compile(given, pause)
    local prefixes, proxies = given.prefixes or {}, given.trusted_proxies or {}
    local config = {
        sites = given.sites or {},
        prefixes = { [4] = prefixes["4"] or {}, [16] = prefixes["6"] or {} },
        proxies = proxies[1] and ranges.new(proxies, pause),
        shielded = ranges.new(given.shielded, pause),
        cookies = cookie_names(given.cookies),
        filters = {},
        exemptions = {},
        secret_headers = {},
    }
    for place, entry in ipairs(given.filters or {}) do
        config.filters[place] = { field = entry.field, pattern = paths.pattern(entry.pattern) }
    end
    for _, entry in ipairs(given.exemptions or {}) do
        local exemption = {
            ranges = entry.ranges and ranges.new(entry.ranges, pause),
            path = entry.path and paths.pattern(entry.path),
            header = entry.header,
            sha256 = entry.sha256,
            sites = entry.sites and entry.sites[1] and set_of(entry.sites),
            expires = entry.expires or math.huge,
        }
        table.insert(config.exemptions, exemption)
        if entry.header then
            table.insert(config.secret_headers, exemption)
        end
    end
    return config
end

-- Until `digest` is set, nobody knows who is shielded, so nobody is refused.
local M = { current = compile({}) }

function M.publish(text, digest)
    assert(shared:safe_set("config", text))
    assert(shared:safe_set("config-digest", digest))
end

function M.published()
    return shared:get("config-digest")
end

local tried

function M.refresh()
    local digest = M.published()
    if digest ~= tried then
        tried = digest
        -- A starting worker cannot pause, and has no requests to pause for.
        local pause = ngx.get_phase() == "timer" and chores.pause or function() end
        -- If the new rules cannot be read, their exemptions are unknown too.
        local ok, config = pcall(function()
            return compile(cjson.decode(shared:get("config")), pause)
        end)
        M.current, M.digest = ok and config or M.current, ok and digest or nil
        assert(ok, config)
    end
end

return M
