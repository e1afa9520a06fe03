-- Which worker does the work that all of them share. After a reload, two are the first for a while.

local counts = ngx.shared.crawlwall_counts
local M = {}

function M.take_over()
    assert(counts:set("chores", ngx.worker.pid()))
end

function M.are_mine()
    return not ngx.worker.exiting() and counts:get("chores") == ngx.worker.pid()
end

-- Lets this worker's requests through. ngx.sleep(0) would need OpenResty's patch to nginx.
function M.pause()
    ngx.sleep(0.001)
end

return M
