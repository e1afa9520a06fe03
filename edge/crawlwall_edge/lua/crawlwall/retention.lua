-- Keeps the events folder within its age and size.

local chores = require("crawlwall.chores")
local cjson = require("cjson.safe")
local health = require("crawlwall.health")
local settings = require("crawlwall.settings")
local system = require("crawlwall.system")

local counts = ngx.shared.crawlwall_counts
local STAMP, NAME = "!%Y%m%dT%H%M%SZ", "^events%-(%d+T%d+Z)%-%x+%.jsonl$"
local MAX_FILE_BYTES = 64e6
local TIDY_SECONDS, CROWDED, ROOMY = math.min(10, settings.keep_seconds), 0.9, 0.8
-- Flume gets this long to read a file's last lines.
local BUSY_SECONDS = 5

local M = {}

local function limit()
    return counts:get("event-limit") or settings.keep_bytes
end

function M.room()
    return limit() - health.counted("event-bytes")
end

-- Small enough that the files being written leave most of the folder to finished ones.
function M.file_bytes()
    return math.min(MAX_FILE_BYTES, limit() / 8 / ngx.worker.count())
end

function M.new_name()
    return ("events-%s-%s.jsonl"):format(os.date(STAMP, ngx.time()), system.random_hex(12))
end

function M.note(name, bytes)
    health.count("event-bytes", bytes)
    counts:safe_set(name, true, BUSY_SECONDS)
end

-- How far Flume has read each file; nil if that is not known.
local function flume_positions()
    local file = io.open(settings.flume_positions)
    local saved = file and cjson.decode(file:read("*a") or "")
    if file and file:close() and type(saved) == "table" then
        local positions = {}
        for _, entry in ipairs(saved) do
            positions[entry.file:match("[^/]*$")] = entry.pos
        end
        return positions
    end
end

local function lines_after(path, position)
    local file, lines = io.open(path, "rb"), 0
    if file then
        file:seek("set", position)
        for block in file:lines(262144) do
            local at = block:find("\n", 1, true)
            while at do
                lines, at = lines + 1, block:find("\n", at + 1, true)
            end
            chores.pause()
        end
        file:close()
    end
    return lines
end

local function remove(name, positions)
    local path = settings.events .. "/" .. name
    local unread = positions and lines_after(path, positions[name] or 0) or 0
    local removed = os.remove(path)
    if removed and unread > 0 then
        health.count("dropped_events", unread)
        health.fail("removing old events", "Flume had not read " .. unread .. " events of " .. name)
    end
    return removed
end

local function tidy()
    local estimate, files, total = health.counted("event-bytes"), {}, 0
    for place, name in ipairs(system.names_in(settings.events)) do
        if name:find(NAME) then
            local size = system.size(settings.events .. "/" .. name)
            files[#files + 1], total = { name = name, size = size }, total + size
        end
        if place % 200 == 0 then
            chores.pause()
        end
    end
    table.sort(files, function(a, b) return a.name < b.name end)
    -- Never more than half of what the disk could give us.
    local most = math.min(settings.keep_bytes, (total + system.free_bytes(settings.events)) / 2)
    local wanted = total > most * CROWDED and most * ROOMY or most
    local oldest = os.date(STAMP, ngx.time() - math.floor(settings.keep_seconds))
    local positions
    for _, file in ipairs(files) do
        if (total > wanted or file.name:match(NAME) < oldest) and not counts:get(file.name) then
            positions = positions or flume_positions()
            total = total - (remove(file.name, positions) and file.size or 0)
        end
    end
    -- As a difference, since other workers have gone on writing.
    health.count("event-bytes", total - estimate)
    counts:set("event-limit", most)
end

local due = 0

function M.run()
    if chores.are_mine() and (ngx.now() >= due or M.room() < limit() * (1 - CROWDED)) then
        due = ngx.now() + TIDY_SECONDS
        tidy()
    end
end

return M
