-- The answer to a request that a decision covers.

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

local function block(decision)
    local title, reason = "Access refused", "Requests from your address looked automated."
    return {
        action = "block",
        status = ngx.HTTP_FORBIDDEN,
        type = "text/html; charset=utf-8",
        body = PAGE:format(title, title, reason, decision.reference),
    }
end

-- Programs get plain text.
local function throttle(decision)
    local seconds = math.max(math.ceil(decision.ends / 1000 - ngx.now()), 1)
    local title, advice = "Too many requests", ("Try again in %s."):format(in_words(seconds))
    local page = (ngx.var.http_accept or ""):find("text/html", 1, true)
    return {
        action = "throttle",
        status = ngx.HTTP_TOO_MANY_REQUESTS,
        retry_after = seconds,
        type = page and "text/html; charset=utf-8" or "text/plain; charset=utf-8",
        body = page and PAGE:format(title, title, advice, decision.reference)
            or ("%s. %s Reference: %s\n"):format(title, advice, decision.reference),
    }
end

local ANSWERS = { block = block, challenge = throttle, throttle = throttle }

-- The page is sent from here. A bare status would go to the site's error_page, which may be cached.
return function(decision)
    local answer = ANSWERS[decision.action](decision)
    ngx.ctx.crawlwall = { action = answer.action, reference = decision.reference }
    -- A Lua module without the fix for CVE-2024-33452 leaves a HEAD's body unread. nginx takes it
    -- for the connection's next request, which behind a proxy is somebody else's.
    if not pcall(ngx.req.discard_body) then
        return ngx.exit(ngx.HTTP_BAD_REQUEST)
    end
    ngx.status = answer.status
    local header = ngx.header
    header["Content-Type"] = answer.type
    header["Content-Length"] = #answer.body
    header["Cache-Control"] = "private, no-store"
    header["Retry-After"] = answer.retry_after and ("%d"):format(answer.retry_after)
    ngx.print(answer.body)
    ngx.exit(ngx.HTTP_OK)
end
