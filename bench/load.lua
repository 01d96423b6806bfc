-- wrk script: sends each request of a supply once (see workloads.py), and ends early if it runs out.
local ffi = require "ffi"
ffi.cdef [[
int getpid(void);
int kill(int pid, int signal);
typedef struct { long seconds, microseconds; } bench_time;
int gettimeofday(bench_time *time, void *zone);
const void *EVP_sha256(void);
void *HMAC(const void *hash, const char *key, int key_size, const char *data, size_t size, void *mac, void *mac_size);
]]
local SIGINT = 2

local thread
function setup(only_thread) thread = only_thread end

local templates, next_line, rehearsed = {}, nil, false
sent = 0

function init(args)
  for template in assert(io.open(args[1], "rb")):read("*a"):gmatch("([^\1]*)\1") do
    local parts = {}
    for piece in template:gmatch("(%Z*)%z") do
      parts[#parts + 1] = piece
      parts[#parts + 1] = ""
    end
    templates[#templates + 1] = parts
  end
  next_line = io.lines(args[2])
end

local function now()
  local time = ffi.new("bench_time")
  ffi.C.gettimeofday(time, nil)
  return tonumber(time.seconds) + tonumber(time.microseconds) / 1e6
end

local mac, hex = ffi.new("unsigned char[32]"), {}
for byte = 0, 255 do hex[byte] = ("%02x"):format(byte) end

local function stripe_signature(request, secret)
  local time, digits = os.time(), {}
  local message = time .. "." .. request:sub(request:find("\r\n\r\n", 1, true) + 4)
  ffi.C.HMAC(ffi.C.EVP_sha256(), secret, #secret, message, #message, mac, nil)
  for index = 0, 31 do digits[index + 1] = hex[mac[index]] end
  return "t=" .. time .. ",v1=" .. table.concat(digits)
end

function request()
  -- wrk asks for one request to check it, and never sends that one.
  if not rehearsed then
    rehearsed = true
    return wrk.format()
  end
  if not started then started, cpu_at_start = now(), os.clock() end
  local line = next_line()
  if not line then
    next_line = function() end
    wrk.thread:stop()
    ffi.C.kill(ffi.C.getpid(), SIGINT)
    -- TLS takes a write of nothing for an error. Servers skip an empty line.
    return wrk.scheme == "https" and "\r\n" or ""
  end
  local parts, hole, unsigned = templates[sent % #templates + 1], 2, nil
  for value in line:gmatch("[^\t]+") do
    parts[hole] = value
    -- Byte 2 and a secret stand where the signature belongs.
    if value:byte() == 2 then unsigned = hole end
    hole = hole + 2
  end
  if unsigned then parts[unsigned] = stripe_signature(table.concat(parts), parts[unsigned]:sub(2)) end
  sent = sent + 1
  return table.concat(parts)
end

function done(summary)
  local errors = summary.errors
  local figures = '{"started":%f,"seconds":%f,"cpu_seconds":%f,"sent":%d,"answered":%d,"refused":%d,"broken":%d}'
  print(figures:format(
    thread:get("started") or 0, summary.duration / 1e6, os.clock() - (thread:get("cpu_at_start") or 0),
    thread:get("sent"), summary.requests, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout))
end
