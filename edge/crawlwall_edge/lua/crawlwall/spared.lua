-- The clients that no decision on a group applies to.
--
-- The ledger names them minutes after they have loaded a page's assets. A person's next click comes
-- sooner, so this nginx also remembers whom it has seen do so. The oldest make room for new ones.

local addresses = require("crawlwall.address")
local store = require("crawlwall.store")

local seen = ngx.shared.crawlwall_spared
local SECONDS = 24 * 3600

local M = {}

local function key_of(address)
    return addresses.block(address, addresses.client_length(address))
end

function M.contains(site, address)
    local key = key_of(address)
    return seen:get(key .. site) or store.is_spared(site, key)
end

function M.add(site, address)
    seen:set(key_of(address) .. site, true, SECONDS)
end

return M
