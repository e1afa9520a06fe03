-- Counts that all workers share, and errors.

local counts = ngx.shared.crawlwall_counts
local QUIET_SECONDS = 10

local M = {}
local quiet_until = {}

function M.count(name, amount)
    counts:incr(name, amount, 0)
end

function M.counted(name)
    return counts:get(name) or 0
end

-- A problem that every request meets must not flood the log.
function M.warn(activity, problem)
    if ngx.now() >= (quiet_until[activity] or 0) then
        quiet_until[activity] = ngx.now() + QUIET_SECONDS
        ngx.log(ngx.ERR, "crawlwall: ", activity, ": ", tostring(problem))
    end
end

function M.fail(activity, problem)
    M.count("errors", 1)
    M.warn(activity, problem)
end

function M.guarded(activity, job, argument)
    local ok, problem = pcall(job, argument)
    if not ok then
        M.fail(activity, problem)
    end
end

return M
