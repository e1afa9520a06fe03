-- The answer to a request that a decision covers. Only a browser that will show it gets HTML.

local challenge = require("crawlwall.challenge")
local cjson = require("cjson")
local navigation = require("crawlwall.navigation")
local outcome = require("crawlwall.outcome")

local HTML = "text/html; charset=utf-8"
local DUE = "crawlwall_due=%s; Path=/; Max-Age=3600; HttpOnly; SameSite=Lax"
local IN_A_BROWSER = " In a browser, open a page of this site in a new tab, then try again here."
local PAGE = [[
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<title>%s</title>
<body style="font: 1rem/1.5 sans-serif; max-width: 34rem; margin: 4rem auto; padding: 1rem">
<h1>%s</h1>
<p>%s</p>
<p>If this is a mistake, give the site's owner this reference: <code>%s</code></p>
</html>
]]

local function in_words(seconds)
    local number, unit = seconds, "second"
    if seconds > 5400 then
        number, unit = math.ceil(seconds / 3600), "hour"
    elseif seconds > 90 then
        number, unit = math.ceil(seconds / 60), "minute"
    end
    return ("%d %s%s"):format(number, unit, number == 1 and "" or "s")
end

local function said(decision, title, advice, headers)
    local reference = decision.reference
    if navigation.kind() then
        return HTML, PAGE:format(title, title, advice, reference)
    elseif (ngx.var.http_accept or ""):find("application/json", 1, true) then
        return "application/json", cjson.encode({
            error = decision.action,
            message = title .. ". " .. advice,
            reference = reference,
            retry_after = tonumber(headers["Retry-After"]),
        })
    end
    return "text/plain; charset=utf-8", ("%s. %s Reference: %s\n"):format(title, advice, reference)
end

local function slowed(decision, headers, more)
    local seconds = math.max(math.ceil(decision.ends / 1000 - ngx.now()), 1)
    local advice = ("Try again in %s.%s"):format(in_words(seconds), more or "")
    headers["Retry-After"] = ("%d"):format(seconds)
    return ngx.HTTP_TOO_MANY_REQUESTS, said(decision, "Too many requests", advice, headers)
end

-- Each gives a status, a type and a body, and may add headers.
local ANSWERS = { throttle = slowed }

function ANSWERS.block(decision, headers)
    local reason = "Requests from your address looked automated."
    return ngx.HTTP_FORBIDDEN, said(decision, "Access refused", reason, headers)
end

function ANSWERS.challenge(decision, headers)
    local status, type, body = slowed(decision, headers, IN_A_BROWSER)
    local kind = navigation.kind()
    if kind then
        body, headers["Content-Security-Policy"] =
            challenge.page(decision.puzzle, decision.reference, kind)
    else
        headers["Crawlwall-Puzzle"] = decision.puzzle
    end
    headers["Set-Cookie"] = decision.group and DUE:format(ngx.escape_uri(decision.group))
    return status, type, body
end

function ANSWERS.script()
    return ngx.HTTP_OK, "text/javascript; charset=utf-8", challenge.script()
end

-- The page is sent from here. A bare status would go to the site's error_page, which may be cached.
return function(decision)
    local headers = { ["Cache-Control"] = "private, no-store" }
    local status, type, body = ANSWERS[decision.action](decision, headers)
    -- The script is part of a challenge, and must not count as a page or an asset.
    outcome.set(decision.action == "script" and "challenge" or decision.action, decision.reference)
    -- A Lua module without the fix for CVE-2024-33452 leaves a HEAD's body unread. nginx takes it
    -- for the connection's next request, which behind a proxy is somebody else's.
    if not pcall(ngx.req.discard_body) then
        return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    ngx.status = status
    headers["Content-Type"], headers["Content-Length"] = type, #body
    for name, value in pairs(headers) do
        ngx.header[name] = value
    end
    ngx.print(body)
    ngx.exit(ngx.HTTP_OK)
end
