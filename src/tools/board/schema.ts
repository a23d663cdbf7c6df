export const MIGRATIONS = [
  `CREATE TABLE boards (name TEXT PRIMARY KEY, dispatch TEXT) WITHOUT ROWID;
  INSERT INTO boards (name) VALUES ('main');

  CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, board TEXT NOT NULL REFERENCES boards, state TEXT NOT NULL,
    priority INTEGER NOT NULL, title TEXT NOT NULL, assignee TEXT COLLATE NOCASE,
    parent INTEGER REFERENCES tasks ON DELETE SET NULL, start_at INTEGER, conversation INTEGER, key TEXT,
    revision INTEGER NOT NULL, created_at INTEGER NOT NULL, updated_at INTEGER NOT NULL, done_at INTEGER,
    details TEXT NOT NULL,
    -- Its place in a column: open tasks by priority, finished ones newest first.
    place INTEGER GENERATED ALWAYS AS (coalesce(-done_at, priority)) STORED
  );
  CREATE INDEX tasks_by_column ON tasks (board, state, place);
  CREATE INDEX tasks_by_assignee ON tasks (board, state, assignee, place);
  CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
  CREATE INDEX tasks_by_start ON tasks (start_at) WHERE start_at IS NOT NULL;
  CREATE INDEX tasks_submitted ON tasks (id) WHERE details ->> 'submittedBy' IS NOT NULL;
  CREATE UNIQUE INDEX tasks_by_key ON tasks (board, key) WHERE key IS NOT NULL;

  -- Kept by triggers, so that a list never counts rows.
  CREATE TABLE task_counts (board TEXT, state TEXT, count INTEGER NOT NULL, PRIMARY KEY (board, state)) WITHOUT ROWID;
  CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN
    INSERT INTO task_counts VALUES (new.board, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  END;
  CREATE TRIGGER task_moved AFTER UPDATE OF state ON tasks WHEN old.state != new.state BEGIN
    UPDATE task_counts SET count = count - 1 WHERE board = old.board AND state = old.state;
    INSERT INTO task_counts VALUES (new.board, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
  END;
  CREATE TRIGGER task_deleted AFTER DELETE ON tasks BEGIN
    UPDATE task_counts SET count = count - 1 WHERE board = old.board AND state = old.state;
  END;

  CREATE TABLE task_needs (
    task INTEGER REFERENCES tasks ON DELETE CASCADE, needs INTEGER REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (task, needs)
  ) WITHOUT ROWID;
  CREATE INDEX task_needs_reversed ON task_needs (needs);

  CREATE TABLE task_comments (
    id INTEGER PRIMARY KEY, task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    at INTEGER NOT NULL, author TEXT, text TEXT NOT NULL
  );
  CREATE INDEX task_comments_by_task ON task_comments (task);

  CREATE TABLE task_files (
    task INTEGER REFERENCES tasks ON DELETE CASCADE, name TEXT, size INTEGER NOT NULL, stored TEXT NOT NULL,
    PRIMARY KEY (task, name)
  ) WITHOUT ROWID;

  CREATE TABLE task_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    kind TEXT NOT NULL, assignee TEXT COLLATE NOCASE, conversation INTEGER, dispatched INTEGER NOT NULL,
    assigned INTEGER NOT NULL, turn INTEGER, started_at INTEGER NOT NULL, beat_at INTEGER NOT NULL,
    expires_at INTEGER, ended_at INTEGER, outcome TEXT, note TEXT
  );
  CREATE INDEX task_runs_by_task ON task_runs (task);
  CREATE UNIQUE INDEX task_runs_open ON task_runs (task) WHERE ended_at IS NULL;
  CREATE INDEX task_runs_expiring ON task_runs (expires_at) WHERE ended_at IS NULL;`,
];
