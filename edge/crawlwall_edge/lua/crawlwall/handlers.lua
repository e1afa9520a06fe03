-- What nginx's directives call. No error of ours gets past this file.
-- Every module is loaded now, since a worker may not be allowed to read the bundle.

local chores = require("crawlwall.chores")
local cjson = require("cjson")
local config = require("crawlwall.config")
local health = require("crawlwall.health")
local settings = require("crawlwall.settings")
local status = require("crawlwall.status")

local guarded = health.guarded
local M = {}

-- For every worker, and for the first one alone: {seconds, name, job}.
local everywhere, once = {}, {}

if settings.redis then
    table.insert(everywhere, { 0.05, "reading the rules", config.refresh })
    table.insert(once, { 0.1, "sync with Redis", require("crawlwall.sync").run })
end

if settings.enforce then
    local refuse = require("crawlwall.refuse")
    local switch = require("crawlwall.switch")
    local verdict = require("crawlwall.verdict")
    table.insert(everywhere, { 0.1, "the off switch", switch.refresh })
    table.insert(everywhere, { 0.05, "looking for groups", require("crawlwall.store").refresh })

    function M.access()
        if switch.off then
            return
        end
        local ok, decision = pcall(verdict)
        if not ok then
            health.fail("judging a request", decision)
        elseif decision then
            guarded("refusing a request", refuse, decision)
        end
    end
end

if settings.collect then
    local event = require("crawlwall.event")
    local writer = require("crawlwall.writer")
    table.insert(everywhere, { 0.05, "writing events", writer.flush })
    table.insert(once, { 0.5, "removing old events", require("crawlwall.retention").run })

    function M.log()
        local ok, problem = pcall(event.record)
        if not ok then
            health.count("dropped_events", 1)
            health.fail("recording a request", problem)
        end
    end

    function M.exit_worker()
        guarded("writing events", writer.close)
    end
end

-- nginx sets a repeating timer again before it runs it, so no failure can end one.
local function schedule(seconds, name, job)
    local running = false
    local function run()
        if not running then
            running = true
            guarded(name, job)
            running = false
        end
    end
    assert(ngx.timer.every(seconds, run))
end

local function start()
    -- OpenResty's privileged agent has no id, and serves no requests.
    if not ngx.worker.id() then
        return
    end
    for _, timer in ipairs(everywhere) do
        guarded(timer[2], timer[3])
        schedule(unpack(timer))
    end
    if ngx.worker.id() == 0 then
        chores.take_over()
        for _, timer in ipairs(once) do
            schedule(unpack(timer))
        end
    end
end

function M.init_worker()
    guarded("starting", start)
end

-- For a content_by_lua block.
function M.status()
    ngx.header["Content-Type"] = "application/json"
    ngx.header["Cache-Control"] = "private, no-store"
    ngx.say(cjson.encode(status()))
end

return M
