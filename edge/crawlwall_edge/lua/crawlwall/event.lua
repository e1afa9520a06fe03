-- One line of JSON for a finished request: format 1.

local client = require("crawlwall.client")
local config = require("crawlwall.config")
local credentials = require("crawlwall.credentials")
local exemptions = require("crawlwall.exemptions")
local outcome = require("crawlwall.outcome")
local paths = require("crawlwall.paths")
local recorded = require("crawlwall.headers")
local settings = require("crawlwall.settings")
local system = require("crawlwall.system")
local text = require("crawlwall.text")
local writer = require("crawlwall.writer")

local find, floor, json, sub, var = string.find, math.floor, text.json, string.sub, ngx.var

-- In bytes of JSON. With the fixed parts they come to less than 63,000. A target of nginx's usual
-- 8 KB is never cut, since its end decides which page it names.
local SHORT, COOKIES, FORWARDED, BODY, TARGET = 256, 2048, 9000, 12288, 25000
local MAX_BODY_BYTES = 16384

local BROWSER_HEADERS = {
    "accept", "accept-language", "accept-encoding", "sec-fetch-site", "sec-fetch-mode",
    "sec-fetch-dest", "sec-fetch-user", "sec-ch-ua", "sec-ch-ua-mobile", "sec-ch-ua-platform",
    "sec-purpose", "upgrade-insecure-requests", "x-requested-with", "cache-control",
    "priority", "upgrade",
}
local body_patterns = {}
for place, pattern in ipairs(settings.body_paths) do
    body_patterns[place] = paths.pattern(pattern)
end

local server = json(settings.server, SHORT)
local line = require("string.buffer").new()
-- An id is 80 random bits for the worker and a count of its requests.
local worker_id, requests = nil, 0

local function put(key, value, limit)
    if value and value ~= "" then
        line:put(key, json(value, limit), '"')
    end
end

local short = text.remembered(function(value) return (json(value, SHORT)) end)
local agent, page, header = recorded.agent, recorded.referer, recorded.joined

local function put_common(key, value, spelled)
    if value and value ~= "" then
        line:put(key, spelled(value), '"')
    end
end

-- From the request line, since error_page changes $request_method.
local function method_and_target()
    local request = var.request or ""
    local space = find(request, " ", 1, true)
    local target = var.request_uri
    if not target or target == "" then
        target = request:match("^%S+ +(%S+)")
    end
    return space and sub(request, 1, space - 1), target
end

local function body_of(target, content_type)
    local body = body_patterns[1] and target and var.request_body
    if body and #body <= MAX_BODY_BYTES then
        local readings = paths.readings(target)
        for _, pattern in ipairs(body_patterns) do
            if paths.match(readings, pattern) then
                return credentials.body(body, content_type)
            end
        end
    end
end

-- Also forgets each secret, which may have come in a header that events hold.
local function take_secrets(rules, label, headers)
    local exempt, sent = false, {}
    for _, exemption in ipairs(rules.secret_headers) do
        if exemptions.secret_sent(exemption, headers) then
            exempt = exempt or exemptions.in_force(exemption, rules.sites[label] or label)
            sent[exemption.header] = true
        end
    end
    for name in pairs(sent) do
        headers[name] = nil
    end
    return exempt
end

local function put_browser_headers(headers)
    local opening = ',"headers":{'
    for place = 1, #BROWSER_HEADERS do
        local name = BROWSER_HEADERS[place]
        local value = header(headers, name)
        if value then
            line:put(opening, '"', name, '":"', short(value), '"')
            opening = ","
        end
    end
    -- Browsers send the sec-* headers only over https.
    if var.https == "on" or rawget(headers, "x-forwarded-proto") == "https" then
        line:put(opening, '"scheme":"https"')
        opening = ","
    end
    -- An empty object says that none was sent, which is evidence too.
    line:put(opening == "," and "}" or ',"headers":{}')
end

local M = {}

function M.record()
    if ngx.is_subrequest then
        return
    end
    worker_id, requests = worker_id or system.random_hex(20), requests + 1
    local rules, label, now = config.current, client.label(), ngx.now()
    local headers = ngx.req.get_headers(0) or {}
    local exempt = rules.secret_headers[1] and take_secrets(rules, label, headers)
    local method, target = method_and_target()
    local content_type, referer = header(headers, "content-type"), header(headers, "referer")
    local cookie = rules.cookies[1] and header(headers, "cookie", "; ")
    local action, reference
    if settings.enforce and rawget(headers, outcome.HEADER) then
        action, reference = outcome.read(headers[outcome.HEADER])
    end

    line:reset():putf(
        '{"crawlwall":1,"id":"%s%012x","time":%d,"server":"%s","site":"%s","status":%d,'
            .. '"bytes":%s,"duration_ms":%d,"action":"%s"',
        worker_id, requests, floor(now * 1000 + 0.5), server, short(label), ngx.status,
        var.body_bytes_sent, math.max(floor((now - ngx.req.start_time()) * 1000 + 0.5), 0),
        action or "allow"
    )
    put(',"decision":"', reference, SHORT)
    line:put(',"peer":"', var.remote_addr, '"')
    put(',"forwarded":"', client.forwarded(rawget(headers, "x-forwarded-for")), FORWARDED)
    put_common(',"host":"', var.host, short)
    put_common(',"method":"', method, short)
    put(',"target":"', target and credentials.url(target), TARGET)
    put_common(',"protocol":"', var.server_protocol, short)
    put_common(',"content_type":"', content_type, short)
    put_common(',"response_type":"', var.sent_http_content_type, short)
    put_common(',"referer":"', referer, page)
    put_common(',"user_agent":"', header(headers, "user-agent"), agent)
    put(',"cookie":"', cookie and credentials.cookies(cookie, rules.cookies), COOKIES)
    put(',"body":"', body_of(target, content_type), BODY)
    put_browser_headers(headers)
    local connections = var.connections_active
    if connections then
        line:put(',"connections":', connections)
    end
    writer.add(line:put(exempt and ',"exempt":true}\n' or "}\n"))
end

return M
