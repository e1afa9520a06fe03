-- What to answer in the site's place, or nil. It reads nothing but memory.

local addresses = require("crawlwall.address")
local challenge = require("crawlwall.challenge")
local client = require("crawlwall.client")
local config = require("crawlwall.config")
local exemptions = require("crawlwall.exemptions")
local filtered = require("crawlwall.filtered")
local group_key = require("crawlwall.group")
local navigation = require("crawlwall.navigation")
local outcome = require("crawlwall.outcome")
local pass = require("crawlwall.pass")
local ranges = require("crawlwall.ranges")
local spared = require("crawlwall.spared")
local store = require("crawlwall.store")

local block, strongest, var = addresses.block_bytes, store.strongest, ngx.var

local function among_networks(address, lengths, place, site, decision)
    local length = lengths[place]
    if not length then
        return decision
    end
    decision = strongest(decision, site, block(address, length))
    return among_networks(address, lengths, place + 1, site, decision)
end

-- A group's challenge leaves a cookie that names the group. It holds the browser to the challenge
-- when the page reloads, which changes the referer, and on its next page if a script was refused.
local function still_due(site)
    local key = var.cookie_crawlwall_due
    local decision = key and store.on_group(site, ngx.unescape_uri(key))
    return decision and decision.action == "challenge" and navigation.kind() and decision
end

local function on_its_group(rules, site, address)
    if spared.contains(site, address) then
        return nil
    elseif not filtered(rules.filters) then
        return store.on_group(site, group_key()) or still_due(site)
    end
    local due = still_due(site)
    -- With a referer or without: a site can forbid them, and then its people are the most exposed.
    if not due then
        spared.add(site, address)
    end
    return due
end

local function unless_passed(decision, rules, site, address)
    local kind, passed = navigation.kind(), outcome.read(var.http_crawlwall_outcome) == "passed"
    -- An image cannot solve a puzzle, and on another host of the site it comes without the pass.
    if passed or not kind and filtered(rules.filters) then
        return nil
    elseif pass.spend(site, address, kind == "page") then
        outcome.set("passed", decision.reference)
        return nil
    end
    decision.puzzle = pass.puzzle(site, address)
    return decision
end

local function closer_look(decision, rules, site, address)
    if not decision or decision.action == "challenge" then
        if var.args == challenge.SCRIPT_QUERY then
            return { action = "script" }
        end
        local of_group = store.has_groups and on_its_group(rules, site, address)
        decision = of_group and (not decision or of_group.action ~= "challenge") and of_group
            or decision
    end
    if not decision
        or ranges.contains(rules.shielded, address)
        or exemptions.cover(rules.exemptions, site, address)
    then
        return nil
    elseif decision.action == "challenge" then
        return unless_passed(decision, rules, site, address)
    end
    return decision
end

return function()
    local rules = config.current
    local address = config.digest and client.address(rules.proxies)
    if not address then
        return nil
    end
    local label = client.label()
    local site = rules.sites[label] or label
    local decision = strongest(nil, site, block(address, addresses.client_length(address)))
    decision = among_networks(address, rules.prefixes[#address], 1, site, decision)
    -- Nearly every request ends here, so the dearer questions come last.
    if (decision or store.has_groups) and not ngx.is_subrequest then
        return closer_look(decision, rules, site, address)
    end
end
