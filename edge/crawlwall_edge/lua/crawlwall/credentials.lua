-- Keeps credentials in URLs, cookies and bodies out of events.

local cjson = require("cjson").new()
local secrets = require("crawlwall.secrets")
local settings = require("crawlwall.settings")
local system = require("crawlwall.system")

local find, gsub = string.find, string.gsub
local REMOVED, MAX_DEPTH = "removed", 4

-- These are too short to count as the end of a longer name.
local SHORT_NAME = "(?i:(?<![a-z0-9])(?:auth|pin|pw|sid|sig|session))"
local NAME = "(?:" .. settings.secret_name .. "|" .. SHORT_NAME .. ")"
local WEB_TOKEN = [[eyJ[\w-]{8,4096}+\.[\w-]++\.]]
local SECRET_NAME = NAME .. [[(?:\[\])?\s*+\z]]
-- `code=CAN` is an airport, and `code=` with a long value is an OAuth login.
local SECRET_WHEN_LONG, LONG = { code = true, key = true, ticket = true }, 16
local SUSPECT = NAME .. "(?![a-z])|" .. WEB_TOKEN
    .. [[|(?i:(?<![a-z0-9])(?:code|key|ticket))\W{1,8}+[^&"<]{16}|://[^/?#@]*+@|\\u00]]

local M = {}

local function has(subject, pattern)
    local start, _, problem = ngx.re.find(subject, pattern, "jo")
    return (start or problem) and true or false
end

function M.hash(value)
    return system.hex(ngx.hmac_sha1(secrets.cookie_key, value):sub(1, 8))
end

local function removed()
    return REMOVED
end

local function is_suspect(subject)
    for _ = 1, MAX_DEPTH do
        if has(subject, SUSPECT) then
            return true
        elseif not find(subject, "%", 1, true) then
            return false
        end
        subject = ngx.unescape_uri(subject)
    end
    return false
end

local function is_secret(name, value)
    return has(name, SECRET_NAME)
        or type(value) == "string" and #value >= LONG and SECRET_WHEN_LONG[name:lower()]
end

local cleaned

local function cleaned_pairs(subject, hide, depth)
    subject = gsub(subject, "://[^/?#@]*@", "://")
    return (gsub(subject, "([^?&;#=]*)=([^&#]*)", function(name, value)
        local plain = ngx.unescape_uri(value)
        if is_secret(ngx.unescape_uri(name), plain) then
            return name .. "=" .. (value == "" and "" or hide(plain))
        end
        -- A URL or a document within a value, or further parameters after a `;` or `?`.
        local bare = not find(value, "%", 1, true)
        local inner = cleaned(bare and value or plain, hide, depth + 1)
        if inner ~= value and inner ~= plain then
            return name .. "=" .. (bare and inner or ngx.escape_uri(inner))
        end
    end))
end

local function cleaned_json(value, hide, depth)
    if type(value) == "string" then
        return cleaned(value, hide, depth + 1)
    elseif type(value) == "table" then
        -- As in {"name": "password", "value": "..."}.
        local label = value.name or value.key or value.field or value.id
        local labelled = type(label) == "string" and is_secret(label)
        for name, item in pairs(value) do
            local secret = type(name) == "string"
                and (is_secret(name, item) or labelled and item ~= label)
            value[name] = secret and REMOVED or cleaned_json(item, hide, depth)
        end
    end
    return value
end

local function cleaned_xml(subject)
    local pieces, hiding = {}, nil
    for tag, after in subject:gmatch("(<[^<>]*>?)([^<]*)") do
        local closing, name = tag:match("^<(/?)([%w_:.-]*)")
        if hiding then
            if closing == "/" and name == hiding then
                hiding, pieces[#pieces + 1] = nil, tag .. (is_suspect(after) and REMOVED or after)
            end
        elseif closing == "" and is_suspect(tag) then
            hiding = not find(tag, "/>$") and name or nil
            pieces[#pieces + 1] = "<" .. name .. (hiding and ">" .. REMOVED or "/>")
        else
            pieces[#pieces + 1] = tag .. (is_suspect(after) and REMOVED or after)
        end
    end
    return table.concat(pieces)
end

function cleaned(subject, hide, depth)
    if not is_suspect(subject) then
        return subject
    elseif depth > MAX_DEPTH then
        return REMOVED
    elseif find(subject, "^%s*[{[]") then
        local readable, document = pcall(cjson.decode, subject)
        local written, json = pcall(cjson.encode, readable and cleaned_json(document, hide, depth))
        return readable and written and json or REMOVED
    elseif find(subject, "^%s*<") then
        return cleaned_xml(subject)
    end
    subject = cleaned_pairs(subject, hide, depth)
    return (ngx.re.gsub(subject, WEB_TOKEN .. [[[\w-]*+]], function(found)
        return hide(found[0])
    end, "jo")) or REMOVED
end

-- In a URL a secret becomes a keyed hash, so that different URLs stay different.
function M.url(url)
    if find(url, "=", 1, true) or find(url, "@", 1, true) or find(url, "eyJ", 1, true) then
        return cleaned(url, M.hash, 1)
    end
    return url
end

-- Only forms, JSON and XML can be searched, so any other body is left out.
function M.body(body, content_type)
    local is_document = find(body, "^%s*[{[<]")
    local is_form = find((content_type or ""):lower(), "x-www-form-urlencoded", 1, true)
        and find(body, "^[^%s=]+=")
    if (is_document or is_form) and not find(body, "[%z\1-\8]") then
        return cleaned(body, removed, 1)
    end
end

-- `name=hash; name=hash`, for the first cookie of each of these names.
function M.cookies(header, names)
    local kept, seen = {}, {}
    for item in header:gmatch("[^;]+") do
        local name, value = item:match("^%s*([^=%s]*)=(.*)")
        if names[name] and not seen[name] and value ~= "" then
            seen[name] = true
            kept[#kept + 1] = name .. "=" .. M.hash(value)
        end
    end
    return kept[1] and table.concat(kept, "; ")
end

return M
