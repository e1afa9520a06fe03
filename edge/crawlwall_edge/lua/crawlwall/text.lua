-- A visitor's bytes as valid UTF-8, and as JSON of a bounded length.

local ffi = require("ffi")

local C, char, gsub, sub = ffi.C, string.char, string.gsub, string.sub
local REMEMBERED_VALUES, REMEMBERED_BYTES = 2000, 512
local REPLACEMENT = "\239\191\189"
-- A run of whole characters, or else a stray byte.
local CHARACTERS = [[(?x) ( (?: [\xC2-\xDF] | \xE0[\xA0-\xBF] | \xED[\x80-\x9F]
    | (?: [\xE1-\xEC\xEE\xEF] | \xF0[\x90-\xBF] | [\xF1-\xF3][\x80-\xBF] | \xF4[\x80-\x8F] )
      [\x80-\xBF] ) [\x80-\xBF] ){1,64}+ | [\x80-\xFF] ]]

ffi.cdef([[size_t crawlwall_strspn(const char *, const char *) __asm__("strspn");]])

local ESCAPES, PLAIN = { ['"'] = '\\"', ["\\"] = "\\\\" }, ""
for code = 0, 127 do
    if code < 32 or code == 127 then
        ESCAPES[char(code)] = ("\\u%04x"):format(code)
    elseif not ESCAPES[char(code)] then
        PLAIN = PLAIN .. char(code)
    end
end

local M = { REPLACEMENT = REPLACEMENT }

local function repaired(found)
    return found[1] and found[0] or REPLACEMENT
end

function M.valid(text)
    return text:find("[\128-\255]") and (assert(ngx.re.gsub(text, CHARACTERS, repaired, "jo")))
        or text
end

local function from_hex(digits)
    return char(tonumber(digits, 16))
end

-- Percent escapes undone. A `+` and any other `%` stay.
function M.decoded(text)
    return (gsub(text, "%%(%x%x)", from_hex))
end

local function escaped(text)
    return (gsub(M.valid(text), '[%c"\\]', ESCAPES))
end

-- What stands between a JSON string's quotes, in at most `limit` bytes.
function M.json(text, limit)
    if #text > limit then
        text = sub(text, 1, limit)
    end
    if C.crawlwall_strspn(text, PLAIN) == #text then
        return text
    end
    local json = escaped(text)
    while #json > limit do
        text = sub(text, 1, math.floor(#text * math.min(limit / #json, 0.9)))
        json = escaped(text)
    end
    return json
end

-- `make`, with its last answers remembered. For values that many requests share.
function M.remembered(make)
    local answers, count = {}, 0
    return function(text)
        local answer = answers[text]
        if not answer then
            answer = make(text)
            if #text <= REMEMBERED_BYTES then
                if count == REMEMBERED_VALUES then
                    answers, count = {}, 0
                end
                answers[text], count = answer, count + 1
            end
        end
        return answer
    end
end

return M
