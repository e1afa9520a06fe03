-- Addresses as strings of 4 or 16 bytes, so that every spelling is the same client.

local ffi = require("ffi")

ffi.cdef([[int crawlwall_inet_pton(int, const char *, void *) __asm__("inet_pton");]])

local C, band, rshift = ffi.C, bit.band, bit.rshift
local find, match, sub = string.find, string.match, string.sub
local INET, INET6 = 2, 10
local MAPPED = ("\0"):rep(10) .. "\255\255"
local packed, name = ffi.new("char[16]"), ffi.new("uint8_t[19]")

local M = {}

-- Nil for anything that is not an address.
function M.parse(text)
    if C.crawlwall_inet_pton(INET, text, packed) == 1 then
        return (ffi.string(packed, 4))
    elseif C.crawlwall_inet_pton(INET6, text, packed) == 1 then
        local bytes = ffi.string(packed, 16)
        return sub(bytes, 1, 12) == MAPPED and sub(bytes, 13) or bytes
    end
end

-- The same, with brackets, a port or a zone allowed.
function M.parse_decorated(text)
    local address = M.parse(text)
    if address then
        return address
    end
    local bare = match(text, "^%[([^%]]*)%]$") or match(text, "^%[([^%]]*)%]:%d+$")
    bare = bare and match(bare, "^[^%%]*") or match(text, "^([^:]*):%d+$") or match(text, "^(.-)%%")
    return bare and M.parse(bare)
end

-- Names the block of that prefix length around an address. It gives bytes that last until the next
-- call, and their number: a new Lua string would cost a request a tenth of a microsecond or more.
function M.block_bytes(address, length)
    local whole = rshift(length, 3)
    ffi.copy(name + 2, address, #address)
    name[0], name[1] = #address, length
    name[2 + whole] = band(name[2 + whole], rshift(0xFF00, band(length, 7)))
    return name, 3 + whole
end

function M.block(address, length)
    local bytes, size = M.block_bytes(address, length)
    return (ffi.string(bytes, size))
end

-- A client is an IPv4 address, or the /64 of an IPv6 one.
function M.client_length(address)
    return #address == 4 and 32 or 64
end

-- The address and prefix length of `198.51.100.7` or `2001:db8::/48`.
function M.parse_range(text)
    local slash = find(text, "/", 1, true)
    local address = M.parse(slash and sub(text, 1, slash - 1) or text)
    local length = address and (slash and tonumber(sub(text, slash + 1)) or #address * 8)
    if length and length >= 0 and length <= #address * 8 then
        return address, length
    end
end

return M
