-- Writes a delivery, and keeps its place in every queue and index right.
--
-- A target's deliveries wait in QUEUE, by due time. Those whose account takes turns wait in LINES instead, by account
-- and then due time, and TURNS has when each account is next: when its first falls due, or when it was last served.
-- Nearly every lease ends in a result, so a leased one is in QUEUE whatever its account, until the lease has run out.
local announced, moved_turns = {}, {}

local function line_entry(account, due, key)
  return account .. '\0' .. string.format('%015d', due) .. key
end

local function move_turn(target, account, served)
  moved_turns[target] = moved_turns[target] or {}
  moved_turns[target][account] = moved_turns[target][account] or served
end

local function save_turns()
  if not next(moved_turns) then return end
  -- Due already, and yet behind one that was served earlier in the same millisecond.
  local just_now = string.format('%d.%03d', now - 1, clock[2] % 1000)
  for target, accounts in pairs(moved_turns) do
    for account, served in pairs(accounts) do
      local first = call('ZRANGEBYLEX', LINES .. target, '[' .. account .. '\0', '(' .. account .. '\1', 'LIMIT', 0, 1)[1]
      local due = first and tonumber(first:sub(#account + 2, #account + 16))
      if not due then
        call('ZREM', TURNS .. target, account)
      elseif due > now or served then
        call('ZADD', TURNS .. target, due > now and due or just_now, account)
      else
        call('ZADD', TURNS .. target, 'LT', just_now, account)
      end
    end
  end
  moved_turns = {}
end

local function dequeue(key, delivery, due)
  local target = delivery[TARGET]
  if call('ZREM', QUEUE .. target, key) == 1 or not takes_turns(delivery) then return end
  local lines, account = LINES .. target, delivery[ACCOUNT]
  -- A rebuilt delivery does not know when it was due.
  local entry = due == 0 and entry_ending(lines, '[' .. account .. '\0', '(' .. account .. '\1', key)
  call('ZREM', lines, entry or line_entry(account, due, key))
  move_turn(target, delivery[ACCOUNT], false)
end

-- `old_due` is given if it is queued already.
local function enqueue(key, delivery, old_due)
  local target, due = delivery[TARGET], delivery[DUE]
  if old_due and takes_turns(delivery) then dequeue(key, delivery, old_due) end
  if takes_turns(delivery) and not (delivery[STATE] == 'delivering' and due > now) then
    call('ZADD', LINES .. target, 0, line_entry(delivery[ACCOUNT], due, key))
    move_turn(target, delivery[ACCOUNT], false)
  else
    call('ZADD', QUEUE .. target, due, key)
  end
  if due < (announced[target] or math.huge) then
    call('ZADD', TARGETS, 'LT', due, target)
    announced[target] = due
  end
end

local function choose_head(lane, head, begun)
  if head and not call('ZSCORE', INDEX.pending, head) then return end
  local key = begun
  if not key then
    local first = call('ZRANGEBYLEX', LANES, '[' .. lane .. ' ', '(' .. lane .. '!', 'LIMIT', 0, 1)[1]
    key = first and first:match('%S+$')
  end
  if not key or key == head then return end
  if head then
    local displaced = load(head)
    dequeue(head, displaced, displaced[DUE])
  end
  call('HSET', HEADS, lane, key)
  enqueue(key, load(key))
end

local function lane_member(key, delivery)
  return delivery[LANE] .. ' ' .. delivery[RANK] .. ' ' .. key
end

-- Returns whether it was the head, which is still in its target's queue.
local function leave_lane(key, delivery)
  local lane = delivery[LANE]
  call('ZREM', LANES, lane_member(key, delivery))
  if call('HGET', HEADS, lane) ~= key then return false end
  call('HDEL', HEADS, lane)
  choose_head(lane)
  return true
end

local function place_in_lane(key, delivery, old_due)
  local lane, state = delivery[LANE], delivery[STATE]
  if not ACTIVE[state] then
    if leave_lane(key, delivery) then dequeue(key, delivery, old_due) end
    return
  end
  local head = call('HGET', HEADS, lane)
  if head == key then
    enqueue(key, delivery, old_due)
    if state == 'pending' then choose_head(lane, head) end
  else
    call('ZADD', LANES, 0, lane_member(key, delivery))
    choose_head(lane, head, state ~= 'pending' and key)
  end
end

-- The old state and due time are nil if the delivery is new.
local function save(key, delivery, old_state, old_due)
  local state = delivery[STATE]
  local record = cmsgpack.pack(delivery)
  call('HSET', DELIVERIES, key, record)
  if state ~= old_state then
    if old_state then call('ZREM', INDEX[old_state], key) end
    call('ZADD', INDEX[state], 0, key)
    if not FINISHED[state] then
      if FINISHED[old_state] then call('ZREM', FINISHED_AT, key) end
    elseif not FINISHED[old_state] then
      call('ZADD', FINISHED_AT, delivery[DUE], key)
    end
    if not (ACTIVE[state] and ACTIVE[old_state]) then
      if old_state then count(key, delivery, old_state, -1) end
      count(key, delivery, state, 1)
    end
  end
  old_due = ACTIVE[old_state] and old_due
  if delivery[LANE] ~= '' then
    place_in_lane(key, delivery, old_due)
  elseif ACTIVE[state] then
    enqueue(key, delivery, old_due)
  elseif old_due then
    dequeue(key, delivery, old_due)
  end
  return record
end

-- Compare-and-set.
local function apply(change)
  local delivery, wait, watermark_ttl, leaves_lane = unpack(change)
  local key = delivery[ID] .. '.' .. delivery[TARGET]
  local old = load(key)
  if not old or old[REVISION] ~= delivery[REVISION] then return 0 end
  if delivery[STATE] ~= 'delivering' then delivery[REVISION] = delivery[REVISION] + 1 end
  delivery[DUE] = now + math.ceil(wait * 1000)
  if leaves_lane then
    leave_lane(key, delivery)
    delivery[LANE] = ''
  end
  save(key, delivery, old[STATE], old[DUE])
  if watermark_ttl > 0 then
    call('HSET', WATERMARKS, delivery[LANE], delivery[RANK])
    call('ZADD', WATERMARK_ENDS, now + math.ceil(watermark_ttl * 1000), delivery[LANE])
  end
  return 1
end

local function begin_attempt(delivery, milliseconds)
  delivery[STATE] = 'delivering'
  delivery[REVISION] = delivery[REVISION] + 1
  delivery[ATTEMPTS] = delivery[ATTEMPTS] + 1
  delivery[DUE] = now + milliseconds
end

local function watermark(lane)
  if lane == '' or (tonumber(call('ZSCORE', WATERMARK_ENDS, lane)) or 0) <= now then return '' end
  return call('HGET', WATERMARKS, lane)
end

