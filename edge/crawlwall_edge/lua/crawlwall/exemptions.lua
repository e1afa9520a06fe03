-- Requests that are never refused: by range, by path or by a secret header.

local paths = require("crawlwall.paths")
local ranges = require("crawlwall.ranges")
local system = require("crawlwall.system")

local M = {}

function M.in_force(exemption, site)
    return ngx.now() * 1000 < exemption.expires and (not exemption.sites or exemption.sites[site])
end

function M.secret_sent(exemption, headers)
    local sent = rawget(headers, exemption.header)
    for _, line in ipairs(type(sent) == "table" and sent or { sent }) do
        if system.sha256(line) == exemption.sha256 then
            return true
        end
    end
    return false
end

local function matches(exemption, address, request)
    if exemption.ranges then
        return ranges.contains(exemption.ranges, address)
    elseif exemption.path then
        request.readings = request.readings or paths.readings(ngx.var.request_uri or "")
        return paths.match(request.readings, exemption.path)
    elseif exemption.header then
        request.headers = request.headers or ngx.req.get_headers(0)
        return M.secret_sent(exemption, request.headers)
    end
end

function M.cover(exemptions, site, address)
    local request = {}
    for _, exemption in ipairs(exemptions) do
        if M.in_force(exemption, site) and matches(exemption, address, request) then
            return true
        end
    end
    return false
end

return M
