-- The decision that this request falls under, or nil. It reads nothing but memory.

local addresses = require("crawlwall.address")
local client = require("crawlwall.client")
local config = require("crawlwall.config")
local exemptions = require("crawlwall.exemptions")
local ranges = require("crawlwall.ranges")
local store = require("crawlwall.store")

local block, strongest = addresses.block, store.strongest

return function()
    local rules = config.current
    local address = config.digest and client.address(rules.proxies)
    if not address then
        return nil
    end
    local label = client.label()
    local site, own = rules.sites[label] or label, addresses.client_length(address)
    local decision = strongest(block(address, own), site, nil)
    local lengths = rules.prefixes[#address]
    for place = 1, #lengths do
        if lengths[place] ~= own then
            decision = strongest(block(address, lengths[place]), site, decision)
        end
    end
    -- Nearly every request has ended above, so the dearer questions come last.
    if decision
        and not ngx.is_subrequest
        and not ranges.contains(rules.shielded, address)
        and not exemptions.cover(rules.exemptions, site, address)
    then
        return decision
    end
end
