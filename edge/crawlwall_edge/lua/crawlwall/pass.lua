-- Puzzles and passes: format 1.
--
-- A puzzle is `1.<end>.<salt>.<signature>`, signed for one site, client and user agent. A pass is a
-- puzzle and its answers, which the browser keeps in a cookie. So any nginx can check it, there is
-- no address to send answers to, and none to return to.

local addresses = require("crawlwall.address")
local health = require("crawlwall.health")
local secrets = require("crawlwall.secrets")
local system = require("crawlwall.system")

local uses = ngx.shared.crawlwall_passes
local char, rshift, var = string.char, bit.rshift, ngx.var

-- Eight answers of 16 bits take as long as one of 19, and nobody has much worse luck than that.
local ANSWERS, ZEROS = 8, "\0\0"
local SECONDS, REQUESTS = 6 * 3600, 1000
-- A page asks for a new pass early, so that its scripts and forms do not meet the end of the old.
local PAGE_MARGIN_SECONDS, PAGE_REQUESTS = 2 * 3600, 300
-- The browser keeps its last few, as it may go back and forth between addresses.
local MOST_PASSES, MAX_PASS_BYTES = 4, 160

local M = {}

local function signature(site, address, ends, salt)
    local client = addresses.block(address, addresses.client_length(address))
    local parts = { "pass", ends, salt, site, ngx.encode_base64(client), var.http_user_agent or "" }
    return system.hex(ngx.hmac_sha1(secrets.pass_key, table.concat(parts, "\n")):sub(1, 16))
end

function M.puzzle(site, address)
    local ends, salt = ("%d"):format(ngx.time() + SECONDS), var.request_id:sub(1, 16)
    return ("1.%s.%s.%s"):format(ends, salt, signature(site, address, ends, salt))
end

-- Rising numbers, each of which hashes with the signature to a digest that starts with zeros.
local function is_solved(signed, answers)
    local count, last = 0, -1
    for digits in answers:gmatch("%d+") do
        local n = tonumber(digits)
        if n <= last or n >= 2 ^ 31 then
            return false
        end
        local bytes = char(rshift(n, 24), rshift(n, 16) % 256, rshift(n, 8) % 256, n % 256)
        if system.digest(signed .. bytes):sub(1, #ZEROS) ~= ZEROS then
            return false
        end
        count, last = count + 1, n
    end
    return count == ANSWERS
end

-- Counted by the puzzle, so other answers to the same one buy nothing.
local function spend(pass, site, address, is_page)
    local ends, salt, signed, answers = pass:match("^1%.(%d+)%.(%x+)%.(%x+)%.([%d-]+)$")
    local left = ends and #pass <= MAX_PASS_BYTES and ends - ngx.time() or 0
    if left <= (is_page and PAGE_MARGIN_SECONDS or 0)
        or signed ~= signature(site, address, ends, salt)
        or not is_solved(signed, answers)
    then
        return false
    end
    local used = assert(uses:incr(signed, 1, 0, left))
    if used == 1 then
        health.count("challenges_passed", 1)
    end
    return used <= (is_page and PAGE_REQUESTS or REQUESTS)
end

-- Whether the request has a good pass, of which it then uses up a little.
function M.spend(site, address, is_page)
    local passes = (var.cookie_crawlwall_pass or ""):gmatch("[^~]+")
    for _ = 1, MOST_PASSES do
        local pass = passes()
        if not pass then
            return false
        elseif spend(pass, site, address, is_page) then
            return true
        end
    end
    return false
end

return M
