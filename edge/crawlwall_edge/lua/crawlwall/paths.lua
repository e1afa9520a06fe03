-- The page that a target names, however it is spelled.

local text = require("crawlwall.text")

local find, gsub, match = string.find, string.gsub, string.match

local M = {}

local function without_parameters(path)
    return (gsub(path, ";[^/]*", ""))
end

local function resolved(path)
    local kept, last = {}, nil
    for segment in path:gmatch("/([^/]*)") do
        last = segment
        if segment == ".." then
            kept[#kept] = nil
        elseif segment ~= "." and segment ~= "" then
            kept[#kept + 1] = segment
        end
    end
    if last == "" or last == "." or last == ".." then
        kept[#kept + 1] = ""
    end
    return "/" .. table.concat(kept, "/")
end

-- The path as the rules see it, and as nginx routes it. They differ when `;` hides a `..`, as in
-- `/health;%2f..%2fsearch`.
function M.readings(target)
    local raw = match(target, "^[^?#]*")
    if not find(raw, "^/") then
        return text.valid(raw), text.valid(raw)
    end
    return text.valid(resolved(text.decoded(without_parameters(raw)))),
        text.valid(without_parameters(resolved(text.decoded(raw))))
end

-- A rule's pattern, for PCRE. Of its syntax, only `\uHHHH` is spelled differently there.
function M.pattern(pattern)
    local spelled = gsub(pattern, "\\(.)(%x?%x?%x?%x?)", function(letter, digits)
        return letter == "u" and "\\x{" .. digits .. "}" or nil
    end)
    return "\\A(?:" .. spelled .. ")\\z"
end

function M.matches(path, pattern)
    local start, _, problem = ngx.re.find(path, pattern, "josu")
    assert(not problem, problem)
    return start ~= nil
end

return M
