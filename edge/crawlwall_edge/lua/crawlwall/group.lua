-- A request's group. crawlwall/cleaning/groups.py computes the same key from what was recorded.

local cjson = require("cjson")
local headers = require("crawlwall.headers")
local paths = require("crawlwall.paths")
local settings = require("crawlwall.settings")
local text = require("crawlwall.text")

local MAJORS = { ["HTTP/2"] = "2 ", ["HTTP/3"] = "3 " }
local MAX_SECTION = 24

local function spelled(char)
    return ("\\x%02X"):format(char:byte())
end

-- An access log escapes odd bytes, and parsing undoes that only for valid UTF-8.
local function as_logged(value)
    local is_text = not text.valid(value):find(text.REPLACEMENT, 1, true)
    return (value:gsub(is_text and "%c" or "[%c\128-\255]", spelled))
end

-- Decisions come from this nginx's events, or else from its access log.
local function as_recorded(value, in_event)
    if value == "-" then
        return ""
    end
    return settings.collect and cjson.decode('"' .. in_event(value) .. '"') or as_logged(value)
end

local function checksum(value)
    return ("%X"):format(ngx.crc32_long(value))
end

local agent_part = text.remembered(function(agent)
    return checksum(as_recorded(agent, headers.agent))
end)

local origin_of = text.remembered(function(referer)
    referer = as_recorded(referer, headers.referer)
    return referer:match("^([^/]*/[^/]*/[^/]*)/") or referer
end)

local function section_of(target)
    local first = paths.page(target):match("^/([a-z_-]+)/")
    return first and #first <= MAX_SECTION and first or ""
end

return function()
    local var, agent, referer = ngx.var
    if settings.collect then
        local all = ngx.req.get_headers(0) or {}
        agent, referer = headers.joined(all, "user-agent"), headers.joined(all, "referer")
    else
        agent, referer = var.http_user_agent, var.http_referer
    end
    local major = MAJORS[(var.server_protocol or ""):sub(1, 6)] or "1 "
    return agent_part(agent or "") .. "-" .. checksum(major .. origin_of(referer or ""))
        .. "/" .. section_of(var.request_uri or "")
end
