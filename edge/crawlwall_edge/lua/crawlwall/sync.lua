-- Follows Redis: the rules, the decisions, and this nginx's report.

local chores = require("crawlwall.chores")
local cjson = require("cjson")
local config = require("crawlwall.config")
local redis = require("crawlwall.redis")
local settings = require("crawlwall.settings")
local status = require("crawlwall.status")

local follower = settings.enforce and require("crawlwall.follower")
local state = ngx.shared.crawlwall_sync
local REPORT_SECONDS, RETRY_SECONDS = 2, 1
-- nginx frees a timer's memory only when it ends.
local RUN_SECONDS = 1

local report_at, retry_at = 0, 0

local function fetch_config(client)
    local pair = assert(client:mget("crawlwall:1:config", "crawlwall:1:config-digest"))
    if pair[1] ~= ngx.null and pair[2] ~= ngx.null then
        config.publish(pair[1], pair[2])
    end
end

-- True when there is more to do at once.
local function step(client)
    local marks = assert(client:mget("crawlwall:1:epoch", "crawlwall:1:config-digest"))
    local epoch, digest = marks[1], marks[2]
    if digest ~= ngx.null and digest ~= config.published() then
        fetch_config(client)
    end
    -- Redis has lost the decisions, or is being filled. What we know is the best there is.
    if epoch == ngx.null and settings.enforce then
        return false
    end
    local behind = follower and follower.step(client, epoch)
    if not behind and (config.digest or not settings.enforce) then
        state:safe_set("synced-at", math.floor(ngx.now() * 1000))
    end
    return behind
end

local function session(client)
    local deadline = ngx.now() + RUN_SECONDS
    while step(client) and ngx.now() < deadline and chores.are_mine() do
        chores.pause()
    end
    if ngx.now() >= report_at then
        report_at = ngx.now() + REPORT_SECONDS
        assert(client:hset("crawlwall:1:edges", settings.server, cjson.encode(status())))
    end
end

local M = {}

function M.run()
    if ngx.now() >= retry_at and chores.are_mine() then
        local ok, problem = pcall(redis.with_connection, session)
        retry_at = ok and 0 or ngx.now() + RETRY_SECONDS
        assert(ok, problem)
    end
end

return M
