-- Run by init_by_lua in nginx's master, the only process that can read the secrets.
-- It installs the module `crawlwall`. If that fails, nginx starts all the same and allows everyone.

local folder = debug.getinfo(1, "S").source:match("^@(.*)/lua/crawlwall/load%.lua$")

local function read_json(name)
    return require("cjson").decode(require("crawlwall.system").read(folder .. "/" .. name))
end

local function load_handlers()
    package.path = folder .. "/lua/?.lua;" .. package.path
    local settings = read_json("settings.json")
    settings.folder = folder
    settings.server = settings.server or require("crawlwall.system").host_name()
    package.loaded["crawlwall.settings"] = settings
    package.loaded["crawlwall.secrets"] = read_json("secrets.json")
    return require("crawlwall.handlers")
end

local loaded, handlers = pcall(load_handlers)
if not loaded then
    ngx.log(ngx.CRIT, "crawlwall: not loaded, so nothing is collected or refused: ", handlers)
    handlers = {}
end

local function nothing() end
package.loaded.crawlwall = setmetatable(handlers, { __index = function() return nothing end })
