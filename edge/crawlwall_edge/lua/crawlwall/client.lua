-- Who is the client, and on which site.

local addresses = require("crawlwall.address")
local ranges = require("crawlwall.ranges")
local settings = require("crawlwall.settings")

local byte, sub, var = string.byte, string.sub, ngx.var
local COMMA, SPACE = 44, 32
-- With the peer, 32 hops are read. That many of the longest addresses fit in the bytes.
local MAX_HOPS, MAX_HOP_BYTES, MAX_FORWARDED_BYTES = 31, 300, 1500

local M = {}

-- The right end of X-Forwarded-For. Half an address could be somebody else's whole one.
function M.forwarded(lines)
    local joined = type(lines) == "table" and table.concat(lines, ", ") or lines
    if joined and #joined > MAX_FORWARDED_BYTES then
        return sub(joined, -MAX_FORWARDED_BYTES):match("[, ]+(.*)")
    end
    return joined
end

-- Each proxy appends whom it saw, so all that is left of an untrusted hop is hearsay.
local function rightmost_untrusted(forwarded, proxies)
    local lone = addresses.parse(forwarded)
    if lone then
        return not ranges.contains(proxies, lone) and lone or nil
    end
    local hops, last = 0, #forwarded
    for place = #forwarded, 0, -1 do
        local code = place > 0 and byte(forwarded, place) or COMMA
        if code == COMMA or code == SPACE then
            if place < last then
                local hop = last - place <= MAX_HOP_BYTES
                    and addresses.parse_decorated(sub(forwarded, place + 1, last))
                hops = hops + 1
                if hop and not ranges.contains(proxies, hop) then
                    return hop
                elseif hops == MAX_HOPS then
                    return nil
                end
            end
            last = place - 1
        end
    end
end

-- Nil for a socket or a trusted proxy that named nobody: those are never refused.
function M.address(proxies)
    local peer = addresses.parse(var.remote_addr)
    if not proxies or peer and not ranges.contains(proxies, peer) then
        return peer
    end
    -- nginx joins this header's lines itself.
    local forwarded = M.forwarded(var.http_x_forwarded_for)
    return forwarded and rightmost_untrusted(forwarded, proxies)
end

local labels = {}
local variable_exists = true

local function label_of(server_name)
    local lower = server_name:lower()
    local label = lower:find("^%w[%w_.-]*$") and #lower <= 100 and lower or "default"
    labels[server_name] = label
    return label
end

-- The server chooses it, so a crawler cannot spread itself over made-up hosts.
function M.label()
    if variable_exists then
        local chosen = var.crawlwall_site
        variable_exists = chosen ~= nil
        if chosen and chosen ~= "" then
            local is_name = #chosen <= 100 and chosen:find("^[%w_][%w_.:-]*$")
            return is_name and chosen:lower() or "default"
        end
    end
    if settings.site then
        return settings.site
    end
    local server_name = var.server_name or ""
    return labels[server_name] or label_of(server_name)
end

return M
