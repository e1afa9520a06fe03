-- The decision that this request falls under, or nil. It reads nothing but memory.

local addresses = require("crawlwall.address")
local client = require("crawlwall.client")
local config = require("crawlwall.config")
local exemptions = require("crawlwall.exemptions")
local ranges = require("crawlwall.ranges")
local store = require("crawlwall.store")

local block, strongest = addresses.block_bytes, store.strongest

local function among_networks(address, lengths, place, site, decision)
    local length = lengths[place]
    if not length then
        return decision
    end
    decision = strongest(decision, site, block(address, length))
    return among_networks(address, lengths, place + 1, site, decision)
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
    -- Nearly every request has ended above, so the dearer questions come last.
    if decision
        and not ngx.is_subrequest
        and not ranges.contains(rules.shielded, address)
        and not exemptions.cover(rules.exemptions, site, address)
    then
        return decision
    end
end
