-- The bulk reads and writes of ../sql/session.py, so that each takes one call. They decide nothing.
--
-- Each batch first takes its advisory locks in order, then its deliveries in order. After that it passes over what
-- it cannot lock at once. So batches do not deadlock, unless a removal meets a replay: then one is run again.
--
-- A LATERAL subquery with a LIMIT, an OFFSET or a lock is one index look-up for each row, whatever the planner
-- believes. Where two indexes could serve, an ORDER BY tells which.

CREATE TYPE place AS (queue word, name word);
CREATE TYPE claim_place AS (queue word, key bytea);
CREATE TYPE lane_part AS (queue word, lane word, count bigint);
CREATE TYPE due_query AS (
    queue word, target word, account word, deliveries bigint, accounts bigint, latest_first boolean
);
CREATE TYPE entry AS (queue word, account word, state word, key word);
CREATE TYPE turn AS (queue word, target word, account word, served boolean, earliest bigint);
CREATE TYPE room AS (queue word, account word, events bigint, bytes bigint, footprint bigint);
CREATE TYPE amounts AS (queue word, amounts bigint[]);

CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql
    RETURN floor(extract(epoch FROM clock_timestamp()) * 1000);

CREATE FUNCTION read_batch(
    locks bigint[], names text[], wanted_claims claim_place[], wanted place[], lanes lane_part[], owners place[]
) RETURNS TABLE (kind text, queue text, name text, data bytea, first bigint, second bigint) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(unnest(locks));
    IF cardinality(wanted) > 0 THEN
        RETURN QUERY
        SELECT 'delivery', d.* FROM unnest(wanted) w, LATERAL (
            SELECT d.queue, d.key, d.record, d.due, d.finished FROM deliveries d
            WHERE d.queue = w.queue AND d.key = w.name FOR UPDATE
        ) d;
    END IF;
    IF cardinality(lanes) > 0 THEN
        -- Every lane that has deliveries has a head, and most lanes have none. Only a head can be leased meanwhile.
        RETURN QUERY
        SELECT 'delivery', d.* FROM unnest(lanes) w, LATERAL (
            SELECT d.queue, d.key, d.record, d.due, d.finished FROM deliveries d
            WHERE d.queue = w.queue AND d.lane = w.lane AND d.due IS NOT NULL ORDER BY d.due FOR UPDATE
        ) head, LATERAL (
            SELECT head.* UNION ALL SELECT * FROM (
                SELECT d.queue, d.key, d.record, d.due, d.finished FROM deliveries d
                WHERE d.queue = w.queue AND d.lane = w.lane ORDER BY d.rank, d.key LIMIT w.count
            ) lowest WHERE lowest.key != head.key
        ) d;
    END IF;
    RETURN QUERY
    SELECT 'now', NULL, NULL, NULL::bytea, now_ms(), NULL::bigint
    UNION ALL
    SELECT 'paused', q.name, NULL, NULL, NULL, NULL FROM queues q WHERE q.name = ANY (names) AND q.paused = 1
    UNION ALL
    SELECT 'claim', c.*, (
        SELECT 1 FROM deliveries d WHERE d.queue = c.queue AND d.state = 'dead'
        AND d.key > left(c.holder, 24) || '.' AND d.key < left(c.holder, 24) || '/' LIMIT 1
    ) FROM unnest(wanted_claims) w, LATERAL (
        SELECT c.queue, c.holder, c.key, c.expires FROM claims c WHERE c.queue = w.queue AND c.key = w.key LIMIT 1
    ) c
    UNION ALL
    SELECT 'active', w.queue, '', NULL, c.* FROM unnest(owners) w, LATERAL (
        SELECT c.amounts[1], c.amounts[2] FROM counters c WHERE c.queue = w.queue OFFSET 0
    ) c WHERE w.name = ''
    UNION ALL
    SELECT a.* FROM unnest(owners) w, LATERAL (
        SELECT a.state, a.queue, a.account, NULL::bytea, a.events, a.bytes FROM accounts a
        WHERE a.queue = w.queue AND a.account = w.name OFFSET 0
    ) a WHERE w.name != '';
END $$;

-- Locks what read_batch would. See guess.py. Each claim must be free, and each delivery still under the lease that
-- its change renews or ends.
CREATE FUNCTION is_as_guessed(
    locks bigint[], names text[], new_claims claims[], changed deliveries[], rooms room[], overhead bigint, now bigint
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    -- At a stricter level, what was committed while this waited for its locks would stay hidden.
    IF current_setting('transaction_isolation') != 'read committed' OR now_ms() - now NOT BETWEEN 0 AND 250 THEN
        RETURN false;
    END IF;
    PERFORM pg_advisory_xact_lock(unnest(locks));
    RETURN cardinality(changed) = (
        SELECT count(*) FROM unnest(changed) w, LATERAL (
            SELECT state, revision, lane FROM deliveries d WHERE d.queue = w.queue AND d.key = w.key
            LIMIT 1 FOR UPDATE
        ) d WHERE d.state = 'delivering' AND d.lane IS NULL
        AND d.revision = w.revision - (w.state != 'delivering')::integer
    ) AND NOT EXISTS (
        SELECT FROM queues q WHERE q.name = ANY (names) AND q.paused = 1
        UNION ALL
        SELECT FROM unnest(new_claims) w
        WHERE (SELECT expires FROM claims c WHERE c.queue = w.queue AND c.key = w.key) > now
        UNION ALL
        SELECT FROM unnest(rooms) w, LATERAL (
            SELECT coalesce(sum(events), 0) AS events, coalesce(sum(bytes), 0) AS bytes FROM (
                SELECT c.amounts[1], c.amounts[2] FROM counters c WHERE c.queue = w.queue AND w.account = ''
                UNION ALL
                SELECT a.events, a.bytes FROM accounts a
                WHERE a.queue = w.queue AND a.account = w.account AND a.state IN ('active', 'held', 'dead')
            ) parts (events, bytes)
        ) used
        WHERE used.events > w.events OR used.bytes > w.bytes OR used.bytes + used.events * overhead > w.footprint
    );
END $$;

CREATE FUNCTION read_due(queries due_query[], now bigint) RETURNS TABLE (records bytea[], names text[])
LANGUAGE plpgsql AS $$
DECLARE
    w due_query;
    line word;
    since bigint;
BEGIN
    FOREACH w IN ARRAY queries LOOP
        IF w.account = '' THEN
            line := w.target;
            since := (SELECT min(due) FROM targets WHERE queue = w.queue AND target = w.target);
        ELSE
            line := w.target || ' ' || w.account;
            since := (SELECT min(first) FROM turns WHERE (queue, target, account) = (w.queue, w.target, w.account));
        END IF;
        IF w.latest_first THEN
            records := ARRAY(
                SELECT d.record FROM deliveries d WHERE queue = w.queue AND target = line AND due BETWEEN since AND now
                ORDER BY due DESC, key DESC LIMIT w.deliveries FOR UPDATE SKIP LOCKED
            );
            names := ARRAY(
                SELECT account FROM turns WHERE queue = w.queue AND target = line AND due BETWEEN since AND now
                ORDER BY due DESC LIMIT w.accounts
            );
        ELSE
            records := ARRAY(
                SELECT d.record FROM deliveries d WHERE queue = w.queue AND target = line AND due BETWEEN since AND now
                ORDER BY due, key LIMIT w.deliveries FOR UPDATE SKIP LOCKED
            );
            names := ARRAY(
                SELECT account FROM turns WHERE queue = w.queue AND target = line AND due BETWEEN since AND now
                ORDER BY due LIMIT w.accounts
            );
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

CREATE FUNCTION write_entries(unlisted entry[], listed by_account[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (
        DELETE FROM by_account WHERE ctid = ANY (ARRAY(
            SELECT a.ctid FROM unnest(unlisted) w, LATERAL (
                SELECT ctid FROM by_account a
                WHERE (a.queue, a.account, a.state, a.key) = (w.queue, w.account, w.state, w.key) LIMIT 1
            ) a
        )) RETURNING queue, account, state, -1 AS events, -size AS bytes
    ), added AS (
        INSERT INTO by_account SELECT * FROM unnest(listed) ON CONFLICT DO NOTHING
        RETURNING queue, account, state, 1, size
    ), amounts AS (
        TABLE gone UNION ALL TABLE added
    ), old AS (
        DELETE FROM accounts WHERE ctid = ANY (ARRAY(
            SELECT a.ctid FROM (SELECT DISTINCT queue, account, state FROM amounts) w, LATERAL (
                SELECT ctid FROM accounts a WHERE (a.queue, a.account, a.state) = (w.queue, w.account, w.state)
                FOR UPDATE SKIP LOCKED
            ) a
        )) RETURNING *
    )
    INSERT INTO accounts SELECT queue, account, state, sum(events), sum(bytes)
    FROM (TABLE old UNION ALL TABLE amounts) parts GROUP BY 1, 2, 3 HAVING sum(events) != 0 OR sum(bytes) != 0;
END $$;

-- Returns the earliest turn written for each target.
CREATE FUNCTION write_turns(moved turn[], now bigint) RETURNS targets[] LANGUAGE plpgsql AS $$
DECLARE
    earliest_turns targets[];
BEGIN
    WITH old AS (
        DELETE FROM turns WHERE ctid = ANY (ARRAY(
            SELECT t.ctid FROM unnest(moved) w, LATERAL (
                SELECT ctid FROM turns t WHERE (t.queue, t.target, t.account) = (w.queue, w.target, w.account)
                FOR UPDATE SKIP LOCKED
            ) t
        )) RETURNING queue, target, account, false AS served, first, due
    ), merged AS (
        SELECT queue, target, account, bool_or(served) AS served, min(first) AS first, min(due) AS due
        FROM (TABLE old UNION ALL SELECT *, now FROM unnest(moved)) parts GROUP BY 1, 2, 3
    ), written AS (
        INSERT INTO turns
        SELECT m.queue, m.target, m.account,
            CASE WHEN d.due > now THEN d.due WHEN m.served THEN now ELSE m.due END, d.due
        FROM merged m, LATERAL (
            SELECT due FROM deliveries d WHERE d.queue = m.queue AND d.target = m.target || ' ' || m.account
            AND due >= m.first ORDER BY due LIMIT 1
        ) d RETURNING queue, target, due
    )
    SELECT array_agg(t::targets) INTO earliest_turns
    FROM (SELECT queue, target, min(due) FROM written GROUP BY 1, 2) t;
    RETURN earliest_turns;
END $$;

-- The lock on a row keeps others from raising it until what it stands for is committed.
CREATE FUNCTION lower_targets(earlier targets[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    w targets;
    own record;
BEGIN
    FOREACH w IN ARRAY earlier LOOP
        SELECT ctid, due INTO own FROM targets WHERE queue = w.queue AND target = w.target
        LIMIT 1 FOR UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            INSERT INTO targets SELECT w.*;
        ELSIF w.due < own.due THEN
            UPDATE targets SET due = w.due WHERE ctid = own.ctid;
        END IF;
    END LOOP;
END $$;

-- Returns the target's earliest due time, or the horizon if that comes first.
CREATE FUNCTION raise_target(w place, horizon bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    own tid[];
    next_due bigint;
BEGIN
    -- The rows are locked before the deliveries are looked at, so that all that they stand for is seen.
    own := ARRAY(SELECT ctid FROM targets WHERE queue = w.queue AND target = w.name FOR UPDATE SKIP LOCKED);
    SELECT least(
        horizon,
        (
            SELECT due FROM deliveries WHERE queue = w.queue AND target = w.name AND due BETWEEN since AND until
            ORDER BY due LIMIT 1
        ),
        (
            SELECT due FROM turns WHERE queue = w.queue AND target = w.name AND due BETWEEN since AND until
            ORDER BY due LIMIT 1
        )
    ) INTO next_due FROM (
        SELECT min(due) AS since, coalesce(horizon, 9223372036854775807) AS until
        FROM targets WHERE queue = w.queue AND target = w.name
    ) bounds;
    IF next_due IS NOT NULL THEN
        UPDATE targets SET due = next_due WHERE ctid = own[1] AND due != next_due;
        own := own[2:];
    END IF;
    IF cardinality(own) > 0 THEN
        DELETE FROM targets WHERE ctid = ANY (own);
    END IF;
    RETURN next_due;
END $$;

CREATE FUNCTION add_amounts(added amounts[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    free_slot integer := 0;
BEGIN
    WHILE NOT pg_try_advisory_xact_lock(hashtext(current_schema()), free_slot) LOOP
        free_slot := free_slot + 1;
    END LOOP;
    INSERT INTO counters AS c SELECT queue, free_slot, amounts FROM unnest(added) ON CONFLICT (queue, slot)
    DO UPDATE SET amounts = ARRAY(SELECT unnest(c.amounts) + unnest(excluded.amounts));
END $$;

CREATE FUNCTION write_batch(
    new_queues text[], new_events events[], new_terms terms[], new_claims claims[], added deliveries[],
    changed deliveries[], removed place[], unlisted entry[], listed by_account[], amounts amounts[], moved turn[],
    earlier targets[], leased targets[], now bigint
) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    newest bigint;
    leased_target targets;
    next_dues bigint[] := '{}';
BEGIN
    IF cardinality(new_queues) > 0 THEN
        INSERT INTO queues SELECT unnest(new_queues) ON CONFLICT DO NOTHING;
        INSERT INTO events SELECT (e).* FROM (SELECT unnest(new_events) AS e) new;
        INSERT INTO deliveries SELECT (d).* FROM (SELECT unnest(added) AS d) new;
        INSERT INTO claims SELECT (c).* FROM (SELECT unnest(new_claims) AS c) new
        ON CONFLICT (queue, key) DO UPDATE SET holder = excluded.holder, expires = excluded.expires;
    END IF;
    IF cardinality(new_terms) > 0 THEN
        newest := (SELECT max(first) FROM segments);
        INSERT INTO terms SELECT
            CASE WHEN segment >= newest THEN newest ELSE (SELECT max(first) FROM segments WHERE first <= segment) END,
            term, queue, id
        FROM unnest(new_terms);
    END IF;
    IF cardinality(changed) > 0 THEN
        UPDATE deliveries d
        SET target = w.target, state = w.state, due = w.due, lane = w.lane, finished = w.finished,
            record = w.record, revision = w.revision
        FROM unnest(changed) w, LATERAL (
            SELECT ctid FROM deliveries d WHERE d.queue = w.queue AND d.key = w.key LIMIT 1
        ) found WHERE d.ctid = found.ctid;
    END IF;
    IF cardinality(removed) > 0 THEN
        DELETE FROM deliveries WHERE ctid = ANY (ARRAY(
            SELECT d.ctid FROM unnest(removed) w, LATERAL (
                SELECT ctid FROM deliveries d WHERE d.queue = w.queue AND d.key = w.name LIMIT 1
            ) d
        ));
        DELETE FROM events WHERE ctid = ANY (ARRAY(
            SELECT e.ctid FROM unnest(removed) w, LATERAL (
                SELECT ctid FROM events e WHERE e.queue = w.queue AND e.id = left(w.name, 24) AND (
                    SELECT 1 FROM deliveries d
                    WHERE d.queue = e.queue AND d.key > e.id || '.' AND d.key < e.id || '/' LIMIT 1
                ) IS NULL LIMIT 1
            ) e
        ));
    END IF;
    IF cardinality(unlisted) + cardinality(listed) > 0 THEN
        PERFORM write_entries(unlisted, listed);
    END IF;
    IF cardinality(amounts) > 0 THEN
        PERFORM add_amounts(amounts);
    END IF;
    IF cardinality(moved) > 0 THEN
        earlier := earlier || write_turns(moved, now);
    END IF;
    IF cardinality(earlier) > 0 THEN
        PERFORM lower_targets(earlier);
    END IF;
    FOREACH leased_target IN ARRAY leased LOOP
        next_dues := next_dues || raise_target((leased_target.queue, leased_target.target), leased_target.due);
    END LOOP;
    RETURN next_dues;
END $$;

CREATE FUNCTION delete_expired(name text, since bigint, until bigint, most bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM claims WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM claims WHERE queue = name AND expires BETWEEN since AND until
        ORDER BY expires LIMIT most FOR UPDATE SKIP LOCKED
    ));
END $$;

-- Plans are kept for as long as the connection, and one made while a table was empty would scan it for good.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['read_batch', 'is_as_guessed', 'read_due', 'write_batch', 'delete_expired'] LOOP
        EXECUTE format(
            'ALTER FUNCTION %I SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET jit = off '
            'SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_material = off '
            'SET enable_hashjoin = off SET enable_mergejoin = off SET enable_memoize = off',
            name
        );
    END LOOP;
END $$;
