-- A set of address ranges. A look-up costs one hash for each prefix length in the set.

local addresses = require("crawlwall.address")

local block = addresses.block
local RANGES_A_SLICE = 2000

local M = {}

function M.new(texts, pause)
    local set, seen = { blocks = {}, [4] = {}, [16] = {} }, {}
    for place, text in ipairs(texts or {}) do
        local address, length = addresses.parse_range(text)
        if address then
            set.blocks[block(address, length)] = true
            local kind = #address * 256 + length
            if not seen[kind] then
                seen[kind] = true
                table.insert(set[#address], length)
            end
        end
        if place % RANGES_A_SLICE == 0 then
            pause()
        end
    end
    return set
end

function M.contains(set, address)
    local lengths, blocks = set[#address], set.blocks
    for place = 1, #lengths do
        if blocks[block(address, lengths[place])] then
            return true
        end
    end
    return false
end

return M
