-- A connection to Redis that is logged in, and whose failures are errors.

local secrets = require("crawlwall.secrets")
local server = require("crawlwall.settings").redis

-- OpenResty's name for the library, then Debian's.
local found, library = pcall(require, "resty.redis")
library = found and library or require("nginx.redis")

local TIMEOUT_MS, IDLE_MS = 2000, 10000
local POOL = { pool = "crawlwall" }

-- nginx looks names up only through a `resolver`, and never in /etc/hosts. The system's look-up
-- blocks, so it is done now, in the master.
local hosts = { server.host }
if not server.is_address then
    local answer = assert(io.popen("getent ahosts " .. server.host))
    for address in (answer:read("*a") or ""):gmatch("(%S+)%s+STREAM") do
        hosts[#hosts + 1] = address:find(":") and "[" .. address .. "]" or address
    end
    answer:close()
end

local M = {}

local function connect(client)
    local connected, problem
    for _, host in ipairs(hosts) do
        connected, problem = client:connect(host, server.port, POOL)
        if connected then
            return
        end
    end
    error(("cannot reach %s:%d: %s"):format(server.host, server.port, problem), 0)
end

local function log_in(client)
    if server.tls then
        -- Debian's version of the library has no option for TLS.
        local name = server.check_name and server.host or nil
        local secured, problem = rawget(client, "_sock"):sslhandshake(false, name, server.verify)
        assert(secured, "TLS: " .. tostring(problem))
    end
    if server.user then
        assert(client:auth(server.user, secrets.redis_password or ""))
    elseif secrets.redis_password then
        assert(client:auth(secrets.redis_password))
    end
    if server.database ~= 0 then
        assert(client:select(server.database))
    end
end

function M.with_connection(job)
    local client = assert(library:new())
    client:set_timeout(TIMEOUT_MS)
    connect(client)
    if client:get_reused_times() == 0 then
        log_in(client)
    end
    job(client)
    client:set_keepalive(IDLE_MS, 1)
end

return M
