-- docs/architecture.md explains the layout. On a file of an older release, this adds what that lacked.
-- The tables of 0.1 get no new columns, so that it can still open the file.

CREATE TABLE IF NOT EXISTS events (queue TEXT, id TEXT, envelope BLOB, PRIMARY KEY (queue, id));

CREATE TABLE IF NOT EXISTS deliveries (
    queue TEXT,
    key TEXT,
    target TEXT,       -- then a space and the account, while it waits for that one's turn
    state TEXT,
    due INTEGER,       -- set while it is active and not waiting behind the head of its lane
    lane TEXT,         -- set while it is active and ordered
    rank TEXT,
    finished INTEGER,  -- set while the retention applies to it
    record BLOB,
    PRIMARY KEY (queue, key)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_state ON deliveries (queue, state, key);
CREATE INDEX IF NOT EXISTS by_due ON deliveries (queue, target, due) WHERE due IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_finish ON deliveries (queue, finished) WHERE finished IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_rank ON deliveries (queue, lane, rank) WHERE lane IS NOT NULL;
CREATE INDEX IF NOT EXISTS heads ON deliveries (queue, lane) WHERE lane IS NOT NULL AND due IS NOT NULL;

-- A target's due time here is never later than that of its earliest delivery.
CREATE TABLE IF NOT EXISTS targets (queue TEXT, target TEXT, due INTEGER, PRIMARY KEY (queue, target)) WITHOUT ROWID;

-- Also holds the watermarks of lanes, which expire in the same way.
CREATE TABLE IF NOT EXISTS claims (queue TEXT, key BLOB, holder TEXT, expires INTEGER, PRIMARY KEY (queue, key)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_expiry ON claims (queue, expires);

CREATE TABLE IF NOT EXISTS counters (queue TEXT, name TEXT, value INTEGER, PRIMARY KEY (queue, name)) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS records (queue TEXT, key TEXT, value BLOB, PRIMARY KEY (queue, key)) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS queues (name TEXT PRIMARY KEY, paused INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;

-- Each account's place in line at a target: when its earliest delivery is due, or else when it was last served.
CREATE TABLE IF NOT EXISTS turns (queue TEXT, target TEXT, account TEXT, due INTEGER, PRIMARY KEY (queue, target, account)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_turn ON turns (queue, target, due);

-- The state comes before the account, so that what is on its way shares a few pages, however many accounts there are.
CREATE TABLE IF NOT EXISTS by_account (
    queue TEXT, account TEXT, state TEXT, key TEXT, size INTEGER, PRIMARY KEY (queue, state, account, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS accounts (
    queue TEXT, account TEXT, state TEXT, events INTEGER, bytes INTEGER, PRIMARY KEY (queue, state, account)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS listed AFTER INSERT ON by_account BEGIN
    INSERT INTO accounts VALUES (new.queue, new.account, new.state, 1, new.size)
    ON CONFLICT (queue, state, account) DO UPDATE SET events = events + 1, bytes = bytes + new.size;
END;
CREATE TRIGGER IF NOT EXISTS unlisted AFTER DELETE ON by_account BEGIN
    DELETE FROM accounts WHERE queue = old.queue AND account = old.account AND state = old.state AND events = 1;
    UPDATE accounts SET events = events - 1, bytes = bytes - old.size
    WHERE queue = old.queue AND account = old.account AND state = old.state;
END;

-- Each tenant's history is on pages of its own. New entries wait here, so that each page is written once for many.
CREATE TABLE IF NOT EXISTS new_entries (queue TEXT, state TEXT, account TEXT, key TEXT, size INTEGER);
CREATE VIEW IF NOT EXISTS all_by_account AS
    SELECT * FROM by_account UNION ALL SELECT queue, account, state, key, size FROM new_entries;
CREATE VIEW IF NOT EXISTS all_accounts AS
    SELECT * FROM accounts UNION ALL SELECT queue, account, state, 1, size FROM new_entries;

CREATE TABLE IF NOT EXISTS segments (first INTEGER PRIMARY KEY);
INSERT OR IGNORE INTO segments VALUES (0);
-- The columns are in the order of the key, or the quick_check of SQLite 3.40 reports damage that is not there.
CREATE TABLE IF NOT EXISTS terms (segment INTEGER, term INTEGER, id TEXT, queue TEXT, PRIMARY KEY (segment, term, id, queue)) WITHOUT ROWID;
-- Terms wait here for a second, so that each page of `terms` is written once for many.
CREATE TABLE IF NOT EXISTS new_terms (time INTEGER, term INTEGER, queue TEXT, id TEXT);
