-- Whether one of the rules' filters matches this request, as it would in Spark.

local health = require("crawlwall.health")
local paths = require("crawlwall.paths")
local text = require("crawlwall.text")

local var = ngx.var
local VARIABLES = { referer = "http_referer", user_agent = "http_user_agent", host = "host" }

local function subject(field, path, query)
    if field == "path" then
        return path
    elseif field == "target" then
        return path .. query
    elseif field == "request" then
        return ("%s %s%s %s"):format(ngx.req.get_method(), path, query, var.server_protocol or "")
    end
    return text.valid(var[VARIABLES[field]] or "")
end

local function any_matches(filters)
    local target = var.request_uri or ""
    local readings, query = paths.readings(target), text.valid(target:match("%?.*") or "")
    for _, filter in ipairs(readings[1] and filters or {}) do
        local field = filter.field
        local both = { subject(field, readings[1], query), subject(field, readings[2], query) }
        if paths.match(both, filter.pattern) then
            return true
        end
    end
    return false
end

-- A visitor can make a pattern run out of stack, and must not get past a decision that way.
return function(filters)
    local ok, matched = pcall(any_matches, filters)
    if not ok then
        health.fail("matching the filters", matched)
    end
    return ok and matched
end
