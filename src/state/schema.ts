import { KEY_VALUE_TABLE } from './key-value.ts';

/** The tables of every bot's `state.db`. Capabilities bring their own. Times are epoch milliseconds. */
export const CORE_MIGRATIONS = [
  `${KEY_VALUE_TABLE}
  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, type TEXT NOT NULL,
    conversation INTEGER, turn INTEGER, actor TEXT, data TEXT NOT NULL
  );
  CREATE INDEX events_by_type ON events (type, id);
  CREATE INDEX events_by_conversation ON events (conversation, id);

  CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
    channel TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT, private INTEGER NOT NULL,
    anchor INTEGER REFERENCES conversations, inherits INTEGER NOT NULL DEFAULT 0,
    title TEXT, topic TEXT, preferences TEXT NOT NULL DEFAULT '{}',
    since_turn INTEGER NOT NULL DEFAULT 0, active_at INTEGER NOT NULL
  );
  CREATE TABLE sessions (
    conversation INTEGER REFERENCES conversations ON DELETE CASCADE, engine TEXT,
    id TEXT NOT NULL, fork INTEGER NOT NULL, last_turn INTEGER NOT NULL,
    PRIMARY KEY (conversation, engine)
  ) WITHOUT ROWID;

  -- The ids of everything accepted. "command" holds a command's words until it has been answered.
  CREATE TABLE inbox (
    key TEXT PRIMARY KEY, at INTEGER NOT NULL, conversation INTEGER, command TEXT
  ) WITHOUT ROWID;
  CREATE INDEX inbox_unanswered ON inbox (at) WHERE command IS NOT NULL;

  CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    state TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, answered INTEGER NOT NULL DEFAULT 0,
    views INTEGER NOT NULL DEFAULT 0, engine TEXT,
    created_at INTEGER NOT NULL, ended_at INTEGER, request TEXT NOT NULL, prompt TEXT, answer TEXT
  );
  CREATE INDEX turns_by_conversation ON turns (conversation, id);
  CREATE INDEX turns_open ON turns (id) WHERE ended_at IS NULL;

  CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, lane INTEGER NOT NULL, conversation INTEGER NOT NULL, turn INTEGER,
    state TEXT NOT NULL DEFAULT 'pending', key TEXT NOT NULL, edits INTEGER, replaces TEXT,
    bounces INTEGER NOT NULL DEFAULT 0, not_before INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL, body TEXT NOT NULL
  );
  CREATE INDEX outbox_pending ON outbox (lane, id) WHERE state = 'pending';
  CREATE TABLE deliveries (
    message INTEGER REFERENCES outbox ON DELETE CASCADE, part INTEGER, platform_id TEXT,
    PRIMARY KEY (message, part)
  ) WITHOUT ROWID;
  CREATE INDEX deliveries_by_platform_id ON deliveries (platform_id);
  CREATE TABLE buttons (
    id TEXT PRIMARY KEY, conversation INTEGER NOT NULL, message INTEGER REFERENCES outbox ON DELETE CASCADE,
    button TEXT NOT NULL, created_at INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX buttons_by_message ON buttons (message);

  CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    effect TEXT NOT NULL, kind TEXT NOT NULL, pattern TEXT NOT NULL, exact INTEGER NOT NULL,
    UNIQUE (conversation, kind, pattern, exact) ON CONFLICT REPLACE
  );
  CREATE TABLE given_urls (
    conversation INTEGER REFERENCES conversations ON DELETE CASCADE, url TEXT, at INTEGER NOT NULL,
    PRIMARY KEY (conversation, url)
  ) WITHOUT ROWID;

  CREATE TABLE people (
    channel TEXT, id TEXT, role TEXT NOT NULL, name TEXT NOT NULL, UNIQUE (channel, id)
  );
  CREATE TABLE groups (
    channel TEXT, chat TEXT, allowed INTEGER NOT NULL, listen TEXT NOT NULL DEFAULT 'mentions',
    PRIMARY KEY (channel, chat)
  ) WITHOUT ROWID;
  CREATE TABLE pairings (
    code TEXT PRIMARY KEY, channel TEXT NOT NULL, id TEXT NOT NULL, name TEXT NOT NULL,
    told_at INTEGER NOT NULL, expires_at INTEGER NOT NULL
  );
  CREATE TABLE tokens (
    name TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, tools TEXT, admin INTEGER NOT NULL, created_at INTEGER NOT NULL
  );`,
];

/** The tables of `hub.db`, which holds what belongs to no bot. */
export const HUB_MIGRATIONS = [KEY_VALUE_TABLE];
