-- A request's headers as events hold them.

local credentials = require("crawlwall.credentials")
local text = require("crawlwall.text")

-- In bytes of JSON.
local AGENT, REFERER = 2048, 4096

local M = {}

function M.joined(headers, name, separator)
    local value = rawget(headers, name)
    return type(value) == "table" and table.concat(value, separator or ", ") or value
end

-- These two give what stands between a JSON string's quotes.
M.agent = text.remembered(function(value) return (text.json(value, AGENT)) end)
M.referer = text.remembered(function(url)
    return (text.json(credentials.url(url:sub(1, REFERER * 2)), REFERER))
end)

return M
