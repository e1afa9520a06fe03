-- Whether a browser will show the answer to a person.

local var = ngx.var
-- Many monitors and feed readers borrow a browser's agent and Accept, and add their name.
local PROGRAM = [[compatible;|(?<!cu)bot\b|crawl|spider|monitor|uptime|check|status|feed|rss|]]
    .. [[synthetic|pingdom|site24x7|https?://|@]]
local FETCHES = { cors = true, ["no-cors"] = true, websocket = true }
local FORMS = [[^(?:application/x-www-form-urlencoded|multipart/form-data|text/plain)]]

local M = {}

-- Browsers send Sec-Fetch-* only over https, so the agent must tell where that is missing.
local function is_browser(mode)
    local agent = var.http_user_agent or ""
    return mode == "navigate"
        or not FETCHES[mode]
        and agent:find("^Mozilla/.*Gecko") and not ngx.re.find(agent, PROGRAM, "ijo")
end

-- "page" for a link or a typed address, "form" for a form that is posted, and else nil.
function M.kind()
    if not (var.http_accept or ""):find("^text/html")
        or var.http_x_requested_with == "XMLHttpRequest"
        or not is_browser(var.http_sec_fetch_mode)
    then
        return nil
    end
    local method = ngx.req.get_method()
    return method == "GET" and "page"
        or method == "POST" and ngx.re.find(var.http_content_type or "", FORMS, "ijo") and "form"
        or nil
end

function M.is_from_this_site()
    local site = var.http_sec_fetch_site
    if site then
        return site == "same-origin"
    end
    return (var.http_origin or ""):match("^https?://(.*)") == (var.http_host or "")
end

return M
