-- Applies changes by compare-and-set, then leases. A lease moves the due time to its own end, so
-- work that a dead process held simply falls due again.
-- KEYS: after the fixed ones, the targets' keys.
-- ARGV: a list of {changes, lease or nil}.
-- Returns for each: {applied, {record, envelope or nil, watermark}..., milliseconds until more is due or -1}.
run_even_when_full()

local function due_by_score(set, limit, latest_first)
  if latest_first then return call('ZRANGE', set, now, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, limit) end
  return call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, limit)
end

local function due_in_line(target, account, limit, latest_first)
  local low, high = '[' .. account .. '\0', '(' .. line_entry(account, now + 1, '')
  local keys = latest_first and call('ZREVRANGEBYLEX', LINES .. target, high, low, 'LIMIT', 0, limit)
    or call('ZRANGEBYLEX', LINES .. target, low, high, 'LIMIT', 0, limit)
  for index, entry in ipairs(keys) do keys[index] = entry:sub(#account + 17) end
  return keys
end

local function take(lease)
  local target, wanted, bytes, seconds, fresh, per_account, busy = unpack(lease)
  local leased, window = {}, fresh and FRESH_WINDOW or 0
  if counter('paused') > 0 then return leased, -1 end

  local function take_from(keys, most, is_turn)
    for _, key in ipairs(keys) do
      if most == 0 or #leased == wanted then return end
      local delivery = load(key)
      if not delivery then
        call('ZREM', QUEUE .. target, key) -- Redis has evicted it.
      elseif takes_turns(delivery) and not is_turn then
        enqueue(key, delivery, delivery[DUE]) -- Its lease has run out, so it goes back to its account's line.
      elseif not fresh or delivery[STATE] == 'pending' then
        local old_state, old_due = delivery[STATE], delivery[DUE]
        begin_attempt(delivery, math.ceil(seconds * 1000))
        if is_turn then move_turn(target, delivery[ACCOUNT], true) end
        local envelope = false
        if delivery[SIZE] <= bytes then
          bytes, envelope = bytes - delivery[SIZE], call('HGET', EVENTS, delivery[ID]) or ''
        end
        most = most - 1
        leased[#leased + 1] = { save(key, delivery, old_state, old_due), envelope, watermark(delivery[LANE]) }
      end
    end
  end

  take_from(due_by_score(QUEUE .. target, wanted + window, fresh), wanted)
  save_turns()
  local left, passed_over, accounts = wanted - #leased, 0, {}
  for _ in pairs(busy) do passed_over = passed_over + 1 end
  for _, account in ipairs(left > 0 and due_by_score(TURNS .. target, left + passed_over, fresh) or {}) do
    if #accounts < left and (busy[account] or 0) < per_account then accounts[#accounts + 1] = account end
  end
  for _, account in ipairs(accounts) do
    local share = math.min(per_account - (busy[account] or 0), math.ceil(left / #accounts))
    move_turn(target, account, false)
    take_from(due_in_line(target, account, share + window, fresh), share, true)
  end
  save_turns()

  local due = math.min(
    tonumber(call('ZRANGE', QUEUE .. target, 0, 0, 'WITHSCORES')[2]) or math.huge,
    tonumber(call('ZRANGE', TURNS .. target, 0, 0, 'WITHSCORES')[2]) or math.huge
  )
  announced[target] = due
  if due == math.huge then
    call('ZREM', TARGETS, target)
    return leased, -1
  end
  call('ZADD', TARGETS, due, target)
  return leased, math.max(due - now, 0)
end

local results = {}
for position, request in ipairs(cmsgpack.unpack(ARGV[1])) do
  local applied, leased, next_due = {}, {}, -1
  for index, change in ipairs(request[1]) do applied[index] = apply(change) end
  if request[2] then leased, next_due = take(request[2]) end
  results[position] = { applied, leased, next_due }
end
save_turns()
save_counters()
return results
