"""The database's tables. Each version is the statements that lead to it from the one before, and never changes."""

_VERSION_1 = (
    """CREATE TABLE series (
        id INTEGER PRIMARY KEY,
        token TEXT NOT NULL UNIQUE,
        finished TEXT NOT NULL,
        name_0 TEXT NOT NULL, name_1 TEXT NOT NULL,
        bot_0 INTEGER NOT NULL, bot_1 INTEGER NOT NULL,
        points_0 REAL NOT NULL, points_1 REAL NOT NULL,
        mode TEXT NOT NULL,
        clock TEXT,
        games INTEGER NOT NULL,
        winner INTEGER,
        resigned INTEGER,
        pool TEXT
    )""",
    """CREATE TABLE series_games (
        series INTEGER NOT NULL REFERENCES series,
        number INTEGER NOT NULL,
        record TEXT NOT NULL,
        PRIMARY KEY (series, number)
    )""",
    """CREATE TABLE ratings (
        pool TEXT NOT NULL,
        preset TEXT NOT NULL,
        name TEXT NOT NULL,
        rating REAL NOT NULL,
        deviation REAL NOT NULL,
        volatility REAL NOT NULL,
        PRIMARY KEY (pool, preset, name)
    )""",
    "CREATE TABLE daily_secret (only INTEGER PRIMARY KEY CHECK (only = 1), secret BLOB NOT NULL)",
    """CREATE TABLE daily_attempts (
        token TEXT PRIMARY KEY,
        day TEXT NOT NULL,
        player TEXT NOT NULL,
        player_key TEXT NOT NULL,
        is_bot INTEGER NOT NULL,
        started REAL NOT NULL,
        UNIQUE (day, is_bot, player_key)
    )""",
    """CREATE TABLE daily_results (
        id INTEGER PRIMARY KEY,
        token TEXT NOT NULL UNIQUE REFERENCES daily_attempts,
        score INTEGER NOT NULL,
        seconds REAL NOT NULL,
        undos INTEGER NOT NULL,
        hints INTEGER NOT NULL,
        moves TEXT NOT NULL
    )""",
    """CREATE TABLE practice_games (
        id TEXT PRIMARY KEY,
        player_key TEXT NOT NULL,
        score INTEGER NOT NULL,
        finished INTEGER NOT NULL,
        cleared INTEGER NOT NULL
    )""",
    "CREATE INDEX practice_by_player ON practice_games (player_key)",
)

_VERSION_2 = (
    """CREATE TABLE people (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        name_key TEXT NOT NULL,
        password_hash TEXT,
        former_name TEXT,
        deleted INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX people_by_name ON people (name_key)",
    "CREATE UNIQUE INDEX accounts_by_name ON people (name_key) WHERE password_hash NOT NULL",
    """CREATE TABLE browsers (
        id INTEGER PRIMARY KEY,
        token_hash TEXT NOT NULL UNIQUE,
        guest INTEGER NOT NULL REFERENCES people
    )""",
    "CREATE TABLE sign_ins (token_hash TEXT PRIMARY KEY, person INTEGER NOT NULL REFERENCES people)",
    "CREATE TABLE rooms (id TEXT PRIMARY KEY, host INTEGER NOT NULL REFERENCES people, link TEXT UNIQUE)",
    """CREATE TABLE places (
        room TEXT NOT NULL REFERENCES rooms,
        person INTEGER NOT NULL REFERENCES people,
        role TEXT NOT NULL CHECK (role IN ('player', 'spectator')),
        UNIQUE (room, person)
    )""",
    "CREATE INDEX places_by_person ON places (person)",
    """CREATE TABLE tables (
        id INTEGER PRIMARY KEY,
        room TEXT NOT NULL REFERENCES rooms,
        kind TEXT NOT NULL,
        players TEXT NOT NULL,
        settings TEXT NOT NULL,
        deals TEXT NOT NULL,
        opened REAL NOT NULL,
        unfinished INTEGER NOT NULL,
        due REAL
    )""",
    "CREATE INDEX tables_by_room ON tables (room)",
    "CREATE INDEX tables_by_due ON tables (due) WHERE due NOT NULL",
    """CREATE TABLE table_events (
        table_id INTEGER NOT NULL REFERENCES tables,
        number INTEGER NOT NULL,
        at REAL NOT NULL,
        name TEXT NOT NULL,
        player INTEGER,
        argument TEXT NOT NULL,
        thinking REAL NOT NULL,
        PRIMARY KEY (table_id, number)
    ) WITHOUT ROWID""",
    "CREATE TABLE server (only INTEGER PRIMARY KEY CHECK (only = 1), id TEXT NOT NULL, uptime REAL NOT NULL)",
    "INSERT INTO server VALUES (1, lower(hex(randomblob(4))), 0)",
    """CREATE TABLE challenges (
        room TEXT PRIMARY KEY REFERENCES rooms,
        challenger INTEGER NOT NULL REFERENCES people,
        rival INTEGER REFERENCES people,
        link TEXT UNIQUE,
        mode TEXT NOT NULL,
        clock TEXT,
        games INTEGER NOT NULL,
        stake INTEGER NOT NULL,
        state TEXT NOT NULL,
        version INTEGER NOT NULL,
        confirmed_by INTEGER REFERENCES people,
        made REAL NOT NULL
    )""",
    "CREATE INDEX challenges_by_challenger ON challenges (challenger)",
    "CREATE INDEX challenges_by_rival ON challenges (rival)",
    "CREATE INDEX open_challenges ON challenges (made) WHERE state IN ('sent', 'accepted')",
    """CREATE TABLE coins (
        id INTEGER PRIMARY KEY,
        person INTEGER NOT NULL REFERENCES people,
        amount INTEGER NOT NULL,
        reason TEXT NOT NULL,
        source TEXT NOT NULL,
        at REAL NOT NULL,
        UNIQUE (person, reason, source)
    )""",
    """CREATE TABLE milestones (
        person INTEGER NOT NULL REFERENCES people,
        name TEXT NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (person, name)
    )""",
    """CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        room TEXT NOT NULL REFERENCES rooms,
        sender INTEGER NOT NULL REFERENCES people,
        text TEXT NOT NULL,
        at REAL NOT NULL
    )""",
    "CREATE INDEX messages_by_room ON messages (room)",
    """CREATE TABLE mutes (
        person INTEGER NOT NULL REFERENCES people,
        sender INTEGER NOT NULL REFERENCES people,
        PRIMARY KEY (person, sender)
    )""",
    """CREATE TABLE reports (
        message INTEGER NOT NULL REFERENCES messages,
        reporter INTEGER NOT NULL REFERENCES people,
        PRIMARY KEY (message, reporter)
    )""",
    "ALTER TABLE series ADD person_0 INTEGER REFERENCES people",
    "ALTER TABLE series ADD person_1 INTEGER REFERENCES people",
    "ALTER TABLE series ADD ending TEXT NOT NULL DEFAULT 'played'",
    "UPDATE series SET ending = 'resigned' WHERE resigned NOT NULL",
    "ALTER TABLE series ADD rating_change_0 REAL",
    "ALTER TABLE series ADD rating_change_1 REAL",
    "CREATE INDEX series_by_person_0 ON series (person_0)",
    "CREATE INDEX series_by_person_1 ON series (person_1)",
    "ALTER TABLE daily_attempts ADD person INTEGER REFERENCES people",
    "ALTER TABLE daily_attempts ADD browser INTEGER REFERENCES browsers",
    "ALTER TABLE daily_attempts ADD room TEXT REFERENCES rooms",
    "CREATE UNIQUE INDEX daily_attempts_by_browser ON daily_attempts (day, browser)",
    "ALTER TABLE practice_games ADD record TEXT",
)

_VERSION_3 = (
    # In seconds since the epoch, whereas `opened` is in uptime. It is not known of a table from before this version.
    "ALTER TABLE tables ADD began REAL",
    # Who has yet to dismiss the news that the challenge came to nothing.
    "ALTER TABLE challenges ADD news_for INTEGER REFERENCES people",
    "CREATE INDEX challenges_by_news ON challenges (news_for) WHERE news_for NOT NULL",
    "ALTER TABLE milestones ADD series_token TEXT",
    "ALTER TABLE reports ADD dismissed INTEGER NOT NULL DEFAULT 0",
    "CREATE TABLE former_links (link TEXT PRIMARY KEY, room TEXT NOT NULL REFERENCES rooms)",
    # Whether the file may still hold the bytes of a deleted account.
    "ALTER TABLE server ADD compacting_due INTEGER NOT NULL DEFAULT 0",
    "UPDATE server SET compacting_due = EXISTS (SELECT 1 FROM people WHERE deleted)",
)

# For a bot's move that took calls to a server, their counts as JSON.
_VERSION_4 = ("ALTER TABLE table_events ADD usage TEXT",)

VERSIONS = (_VERSION_1, _VERSION_2, _VERSION_3, _VERSION_4)
