"""The schema. Any change to it needs a new FORMAT and a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

FORMAT = 3

metadata = MetaData()

# One row, which every writer locks first.
store = Table(
    "store",
    metadata,
    Column("format", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("time", Double, nullable=False),
)

messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("identity", LargeBinary, nullable=False, unique=True),
    Column("features", LargeBinary, nullable=False),
    Column("likeness", LargeBinary, nullable=False),
    Column("rules", JSON, nullable=False),
    Column("facts", JSON, nullable=False),
    Column("text", LargeBinary),
    sqlite_autoincrement=True,  # a forgotten message's number is never given to another
)

lessons = Table(
    "lessons",
    metadata,
    Column("message_id", ForeignKey(messages.c.id), primary_key=True),
    Column("axis", Text, primary_key=True),
    Column("username", Text, primary_key=True),
    Column("source", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("reach", Text, nullable=False, server_default="full"),
    Column("is_contrary", Boolean, nullable=False, server_default=false()),
    Column("via", Text, nullable=False, server_default="command"),
    Column("author", Text, nullable=False, server_default=""),
    Column("fingerprint", LargeBinary),  # if it is part of its user's overlay
    Column("is_proven", Boolean, nullable=False, server_default=false()),  # the author
    Index("lessons_by_proof", "is_proven", "source", "time"),
    Index("lessons_by_user", "username", "label", "time", "axis"),
    Index("lessons_by_reach", "username", "label", "reach", "time", "axis"),
    Index("lessons_by_credit", "username", "label", "is_contrary", "source", "axis"),
    Index("lessons_by_author", "author", "label"),
)

# Whose lessons changed when, so that the daemon reads only those again.
users = Table(
    "users",
    metadata,
    Column("username", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)

# What `sync` has seen of each mailbox.
synced = Table(
    "synced",
    metadata,
    Column("mailbox", Text, primary_key=True),
    Column("place", Text, primary_key=True),
    Column("in_junk", Boolean, nullable=False),
    Column("is_settled", Boolean, nullable=False),  # false while it waits to be read
    Column("identity", LargeBinary),
)

secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

correspondents = Table(
    "correspondents",
    metadata,
    Column("username", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("messages", Integer, nullable=False),
    Column("time", Double, nullable=False),
)

sent_ids = Table(
    "sent_ids",
    metadata,
    Column("username", Text, primary_key=True),
    Column("message_id", Text, primary_key=True),
    Column("time", Double, nullable=False),
)

greylist = Table(
    "greylist",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("passes_from", Double, nullable=False),
    Column("expires", Double, nullable=False, index=True),
)

list_entries = Table(
    "list_entries",
    metadata,
    Column("username", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("time", Double, nullable=False),
)

# The tables below are derived from the lessons.

models = Table(
    "models",
    metadata,
    Column("model", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("summary", JSON, nullable=False),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("model", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
)

# Since the snapshot. A step carries its features, because its message may be forgotten.
steps = Table(
    "steps",
    metadata,
    Column("model", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("learner", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("weight", Integer, nullable=False),
    Column("features", LargeBinary, nullable=False),
)

standings = Table(
    "standings",
    metadata,
    Column("model", Text, primary_key=True),
    Column("message_id", Integer, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("label", Text, nullable=False),
    Column("weight", Integer, nullable=False),
    Column("prior_score", Double),
)
