-- Says, without a lock, that a key is surely not in a shard. Among a million decisions, a miss in
-- nginx's own tree costs more than all the rest of enforcement.
--
-- It is a Bloom filter for each shard, in memory that the master maps and its workers share. After
-- a reload it is new, and says "maybe" to everything until the shard is next swept.

local ffi = require("ffi")
local settings = require("crawlwall.settings")

ffi.cdef([[
int32_t *crawlwall_mmap(void *, size_t, int, int, int, long) __asm__("mmap");
int crawlwall_munmap(void *, size_t) __asm__("munmap");
]])

local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift
local READ_WRITE, SHARED_ANONYMOUS = 0x3, 0x21
-- With 16 bits for a key and two of them set, a full filter is wrong about one key in sixty.
local WORDS = math.ceil(settings.capacity / settings.shards / 2)
local BYTES = WORDS * settings.shards * 4

local words = ffi.C.crawlwall_mmap(nil, BYTES, READ_WRITE, SHARED_ANONYMOUS, -1, 0)
assert(ffi.cast("intptr_t", words) ~= -1, "no memory for the filter")
ffi.gc(words, function(mapped) ffi.C.crawlwall_munmap(mapped, BYTES) end)
ffi.fill(words, BYTES, 0xFF)

local M = {}

-- A hash's lowest bits have chosen the shard.
local function place_of(hash)
    return rshift(hash, 5) % WORDS, bor(lshift(1, rshift(hash, 27)), lshift(1, rshift(hash, 22)))
end

local function set(array, first, hash)
    local word, bits = place_of(hash)
    array[first + word] = bor(array[first + word], bits)
end

function M.may_hold(shard, hash)
    local word, bits = place_of(hash)
    return band(words[(shard - 1) * WORDS + word], bits) == bits
end

function M.add(shard, hash)
    set(words, (shard - 1) * WORDS, hash)
end

-- A key that stays has its bits set before and after, so readers need not wait.
function M.replace(shard, hashes)
    local fresh = ffi.new("int32_t[?]", WORDS)
    for _, hash in ipairs(hashes) do
        set(fresh, 0, hash)
    end
    ffi.copy(words + (shard - 1) * WORDS, fresh, WORDS * 4)
end

return M
