-- What Lua's own library lacks, from the C library of 64-bit Linux.

local ffi = require("ffi")

-- Under names of our own, since a site's Lua may declare the same functions differently.
ffi.cdef([[
typedef struct { uint64_t inode, offset; uint16_t length; uint8_t type; char name[256]; }
    crawlwall_dirent;
typedef struct { uint64_t block, fragment, total, free, available, rest[16]; } crawlwall_statvfs;
int crawlwall_open(const char *, int, int) __asm__("open");
int crawlwall_close(int) __asm__("close");
long crawlwall_write(int, const char *, size_t) __asm__("write");
long crawlwall_lseek(int, long, int) __asm__("lseek");
int crawlwall_access(const char *, int) __asm__("access");
int crawlwall_mkdir(const char *, int) __asm__("mkdir");
void *crawlwall_opendir(const char *) __asm__("opendir");
crawlwall_dirent *crawlwall_readdir(void *) __asm__("readdir");
int crawlwall_closedir(void *) __asm__("closedir");
int crawlwall_space(const char *, crawlwall_statvfs *) __asm__("statvfs");
int crawlwall_gethostname(char *, size_t) __asm__("gethostname");
const char *crawlwall_strerror(int) __asm__("strerror");
unsigned char *crawlwall_sha256(const char *, size_t, char *) __asm__("SHA256");
]])

local C = ffi.C
local APPEND, CREATE_NEW, SEEK_END, NO_SUCH_FILE = 0x401, 0xC0, 2, 2
-- Events hold raw data, so only the workers' user and group may read them. Flume, in that group,
-- says in the folder how far it has read.
local FILE_MODE, FOLDER_MODE = tonumber("640", 8), tonumber("770", 8)

local M = {}

local function failure(path)
    local number = ffi.errno()
    return path .. ": " .. ffi.string(C.crawlwall_strerror(number))
end

function M.hex(bytes)
    return (bytes:gsub(".", function(char) return ("%02x"):format(char:byte()) end))
end

function M.digest(text)
    local digest = ffi.new("char[32]")
    C.crawlwall_sha256(text, #text, digest)
    return (ffi.string(digest, 32))
end

function M.sha256(text)
    return M.hex(M.digest(text))
end

function M.read(path)
    local file = assert(io.open(path))
    local text = file:read("*a")
    file:close()
    return text
end

function M.random_hex(digits)
    local source = assert(io.open("/dev/urandom", "rb"))
    local bytes = source:read(digits / 2)
    source:close()
    return M.hex(bytes)
end

function M.host_name()
    local name = ffi.new("char[256]")
    C.crawlwall_gethostname(name, 255)
    return ffi.string(name)
end

-- Nil and the reason when it cannot be known.
function M.exists(path)
    if C.crawlwall_access(path, 0) == 0 then
        return true
    elseif ffi.errno() == NO_SUCH_FILE then
        return false
    end
    return nil, failure(path)
end

function M.make_folder(path)
    for slash in (path .. "/"):gmatch(".()/") do
        C.crawlwall_mkdir(path:sub(1, slash - 1), FOLDER_MODE)
    end
end

-- A descriptor to append to and the file's size, or nil and the reason.
function M.open(path, is_new)
    local descriptor = C.crawlwall_open(path, APPEND + (is_new and CREATE_NEW or 0), FILE_MODE)
    if descriptor < 0 then
        return nil, failure(path)
    end
    return descriptor, tonumber(C.crawlwall_lseek(descriptor, 0, SEEK_END))
end

-- Writes and closes. Gives the number of bytes written, and the reason if that is not all.
function M.finish(descriptor, bytes, length)
    local done, problem = 0, nil
    while done < length and not problem do
        local written = tonumber(C.crawlwall_write(descriptor, bytes + done, length - done))
        done = done + math.max(written, 0)
        problem = written <= 0 and failure("write") or nil
    end
    C.crawlwall_close(descriptor)
    return done, problem
end

function M.size(path)
    local file = io.open(path, "rb")
    local size = file and file:seek("end")
    return file and file:close() and size or 0
end

function M.names_in(folder)
    local names, listing = {}, C.crawlwall_opendir(folder)
    if listing ~= nil then
        local entry = C.crawlwall_readdir(listing)
        while entry ~= nil do
            names[#names + 1] = ffi.string(entry.name)
            entry = C.crawlwall_readdir(listing)
        end
        C.crawlwall_closedir(listing)
    end
    return names
end

function M.free_bytes(folder)
    local space = ffi.new("crawlwall_statvfs")
    local known = C.crawlwall_space(folder, space) == 0 and space.total > 0
    return known and tonumber(space.available * space.fragment) or math.huge
end

return M
