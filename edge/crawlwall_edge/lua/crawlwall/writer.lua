-- This worker's events, on their way from memory to a file that no other worker writes.

local ffi = require("ffi")
local health = require("crawlwall.health")
local retention = require("crawlwall.retention")
local settings = require("crawlwall.settings")
local system = require("crawlwall.system")

local FLUSH_BYTES, MAX_WAITING_BYTES = 256 * 1024, 16 * 1024 * 1024
local FILE_SECONDS, RETRY_SECONDS = 3600, 0.5

local waiting = require("string.buffer").new()
local file -- {name, path, size, ends}
local torn = false -- The file ends within a line, whose rest is the first thing waiting.
local retry_at = 0

local M = {}

local function is_finished()
    return not torn and (ngx.time() >= file.ends or file.size >= retention.file_bytes())
end

-- The file is opened by name for each write. If its size is not ours, somebody has rotated it.
local function open_current()
    if not file or is_finished() then
        return nil
    end
    local descriptor, size = system.open(file.path)
    if descriptor and size ~= file.size then
        system.finish(descriptor, nil, 0)
        return nil
    end
    return descriptor
end

local function open_new()
    file = nil
    if torn then
        torn = false
        waiting:skip((ffi.string(waiting:ref()):find("\n", 1, true)))
        health.count("dropped_events", 1)
    end
    local name = retention.new_name()
    local path = settings.events .. "/" .. name
    system.make_folder(settings.events)
    local descriptor = assert(system.open(path, true))
    local seconds = math.min(FILE_SECONDS, settings.keep_seconds / 2)
    file = { name = name, path = path, size = 0, ends = ngx.time() + seconds }
    return descriptor
end

local function write()
    local room = retention.room()
    assert(room > 0, "the events folder is at its limit")
    local descriptor = open_current() or open_new()
    local bytes, length = waiting:ref()
    if length > room then
        -- Whole lines only, and at least one.
        length = ffi.string(bytes, length):find("\n", room, true)
    end
    local written, problem = system.finish(descriptor, bytes, length)
    if written > 0 then
        torn = bytes[written - 1] ~= 10
        file.size = file.size + written
        waiting:skip(written)
        retention.note(file.name, written)
    end
    assert(not problem, problem)
end

function M.flush()
    if #waiting > 0 and ngx.now() >= retry_at then
        local ok, problem = pcall(write)
        if not ok then
            retry_at = ngx.now() + RETRY_SECONDS
            health.fail("writing events", problem)
        end
    end
end

function M.add(line)
    if #waiting >= MAX_WAITING_BYTES then
        health.count("dropped_events", 1)
    else
        waiting:put(line)
    end
    -- A worker that is on its way out has no timers left.
    if #waiting >= FLUSH_BYTES or ngx.worker.exiting() then
        M.flush()
    end
end

function M.close()
    retry_at = 0
    M.flush()
    local _, lost = waiting:get():gsub("\n", "")
    if lost > 0 then
        health.count("dropped_events", lost)
        ngx.log(ngx.ERR, "crawlwall: ", lost, " events could not be written before the exit")
    end
end

return M
