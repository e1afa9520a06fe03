-- The off switch: a file beside the bundle's others.

local settings = require("crawlwall.settings")
local system = require("crawlwall.system")

local M = { off = false }

function M.refresh()
    local present, problem = system.exists(settings.folder .. "/off")
    M.off = present or false
    assert(not problem, problem)
end

return M
