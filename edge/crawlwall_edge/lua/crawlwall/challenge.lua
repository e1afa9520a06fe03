-- The page on which a browser solves a puzzle. Nothing that a visitor sent is in it.

local health = require("crawlwall.health")
local navigation = require("crawlwall.navigation")
local settings = require("crawlwall.settings")
local system = require("crawlwall.system")

local PAGE = system.read(settings.folder .. "/challenge.html")
local SCRIPT = system.read(settings.folder .. "/challenge.js")
-- It has no form-action, which would also stop a reload from sending the person's form again.
local POLICY = "default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; "
    .. "base-uri 'none'"

-- A site's own `add_header Content-Security-Policy ... always` reaches the page too, and may forbid
-- its inline script. So the page also asks its own address for the script, with this query.
local M = { SCRIPT_QUERY = "crawlwall=script" }

function M.page(puzzle, reference, kind)
    local nonce = ngx.encode_base64(ngx.md5_bin(ngx.var.request_id), true)
    -- If a script sent another site's form again, it would come with this site's cookies.
    local foreign = kind == "form" and not navigation.is_from_this_site()
    local values = {
        nonce = nonce, puzzle = puzzle, reference = reference, script = SCRIPT,
        script_query = M.SCRIPT_QUERY, resume = foreign and "by-hand" or kind,
    }
    health.count("challenges_served", 1)
    return (PAGE:gsub("%$([%l_]+)", values)), POLICY:format(nonce, nonce)
end

function M.script()
    return SCRIPT
end

return M
