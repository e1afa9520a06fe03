-- What enforcement did with this request, for its event and for a second look at it.
--
-- An internal redirect, as by try_files, empties ngx.ctx and runs the access phase again. A request
-- header outlasts that. It is signed for this request, so a visitor cannot send one.

local secrets = require("crawlwall.secrets")

local M = { HEADER = "crawlwall-outcome" }

local function signature(action, reference)
    local request = ("%s %.3f"):format(ngx.var.connection, ngx.req.start_time())
    local signed = table.concat({ "outcome", request, action, reference }, "\n")
    return ngx.encode_base64(ngx.hmac_sha1(secrets.pass_key, signed))
end

function M.set(action, reference)
    reference = reference or ""
    local value = ("%s,%s,%s"):format(action, reference, signature(action, reference))
    ngx.req.set_header(M.HEADER, value)
end

-- The action and the decision's reference, from the header's value.
function M.read(value)
    local action, reference, signed = tostring(value):match("^(%l+),([%w-]*),(.*)")
    if action and signed == signature(action, reference) then
        return action, reference
    end
end

return M
