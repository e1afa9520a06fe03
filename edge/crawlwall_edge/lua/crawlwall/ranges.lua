-- A set of address ranges. A look-up costs one hash for each prefix length that ranges with the
-- address's first byte have.

local addresses = require("crawlwall.address")

local block, byte = addresses.block, string.byte
local RANGES_A_SLICE = 2000

local M = {}

local function add(set, address, length)
    set.blocks[block(address, length)] = true
    local span = 2 ^ math.max(8 - length, 0)
    local first = #address * 256 + byte(address) - byte(address) % span
    for lead = first, first + span - 1 do
        local lengths = set.lengths[lead] or { has = {} }
        set.lengths[lead] = lengths
        if not lengths.has[length] then
            lengths.has[length], lengths[#lengths + 1] = true, length
        end
    end
end

function M.new(texts, pause)
    local set = { blocks = {}, lengths = {} }
    for place, text in ipairs(texts or {}) do
        local address, length = addresses.parse_range(text)
        if address then
            add(set, address, length)
        end
        if place % RANGES_A_SLICE == 0 then
            pause()
        end
    end
    return set
end

-- LuaJIT gives up on a loop that mostly runs once, and compiles this.
local function in_any(blocks, address, lengths, place)
    local length = lengths[place]
    if not length then
        return false
    end
    return blocks[block(address, length)] or in_any(blocks, address, lengths, place + 1)
end

function M.contains(set, address)
    local lengths = set.lengths[#address * 256 + byte(address)]
    return lengths ~= nil and in_any(set.blocks, address, lengths, 1)
end

return M
