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

local function is_disguised(raw)
    return find(raw, "%", 1, true) or find(raw, ";", 1, true)
        or find(raw, "//", 1, true) or find(raw, "/.", 1, true)
end

-- The path as the rules see it.
function M.page(target)
    local raw = match(target, "^[^?#]*")
    return is_disguised(raw) and resolved(text.decoded(without_parameters(raw))) or raw
end

-- The path as the rules see it, and as nginx routes it. Where servers disagree more, as on
-- `/health;%2f..%2fsearch` and `/search/..;/health`, it has no reading at all.
function M.readings(target)
    local raw = match(target, "^[^?#]*")
    if find(raw, "^/") and not is_disguised(raw) then
        local only = text.valid(raw)
        return { only, only }
    end
    local twofold = find(raw, "^;.*%%2[Ff]", find(raw, ";", 1, true) or 1)
        or find(raw, ".;", 1, true) or find(raw, "%%2[Ee];")
    if twofold or not find(raw, "^/") then
        return {}
    end
    return {
        text.valid(M.page(raw)),
        text.valid(without_parameters(resolved(text.decoded(raw)))),
    }
end

-- A rule's pattern, for PCRE. Of its syntax, only `\uHHHH` is spelled differently there.
function M.pattern(pattern)
    local spelled = gsub(pattern, "\\(.)(%x?%x?%x?%x?)", function(letter, digits)
        return letter == "u" and "\\x{" .. digits .. "}" or nil
    end)
    return "\\A(?:" .. spelled .. ")\\z"
end

local function fits(path, pattern)
    local start, _, problem = ngx.re.find(path, pattern, "josu")
    assert(not problem, problem)
    return start ~= nil
end

function M.match(readings, pattern)
    local first, second = readings[1], readings[2]
    return first ~= nil and fits(first, pattern) and (second == first or fits(second, pattern))
end

return M
