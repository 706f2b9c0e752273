"""The schema. Any change to it needs a new FORMAT and a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
    false,
    text,
    types,
)

FORMAT = 6


class _WithoutNul(TypeDecorator[str]):
    impl = types.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: object) -> str | None:
        return value and value.replace("\0", "\ufffd")


# Text from a message may have NUL, which PostgreSQL refuses.
Text = types.Text().with_variant(_WithoutNul(), "postgresql")

metadata = MetaData()

# One row.
store = Table(
    "store",
    metadata,
    Column("format", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
)

# The latest revision for each subject.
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
    Column("likeness", LargeBinary, nullable=False),  # its fingerprint
    Column("rules", JSON, nullable=False),
    Column("facts", JSON, nullable=False),
    Column("text", LargeBinary),
    sqlite_autoincrement=True,  # a forgotten message's number is never given to another
)

lessons = Table(
    "lessons",
    metadata,
    Column("message_id", Integer, ForeignKey(messages.c.id), primary_key=True),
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
    Column("routes", Text, nullable=False, server_default=""),  # by which it was passed on
    Index("lessons_by_proof", "is_proven", "source", "time"),
    Index("lessons_by_user", "username", "label", "time", "axis"),
    Index("lessons_by_reach", "username", "label", "reach", "time", "axis"),
    Index("lessons_by_credit", "username", "label", "is_contrary", "source", "axis"),
    Index("lessons_by_route", "username", "routes"),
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

# The memory of senders, lists and Message-IDs.
senders = Table(
    "senders",
    metadata,
    Column("bucket", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False, index=True),  # not the store's
    Column("records", LargeBinary, nullable=False),
)

# Under which keys of that memory the lessons on each message count.
taught_senders = Table(
    "taught_senders",
    metadata,
    Column("message_id", Integer, primary_key=True, autoincrement=False),
    Column("key", BigInteger, primary_key=True, autoincrement=False, index=True),
    Column("author", BigInteger, nullable=False),  # beside the key of a Message-ID
    Column("time", Double, nullable=False),
    Column("is_verified", Boolean, nullable=False),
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

# The latest changes to those, so that the daemon need not read them all again.
list_edits = Table(
    "list_edits",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("username", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("is_listed", Boolean, nullable=False),
)

chosen_thresholds = Table(
    "chosen_thresholds",
    metadata,
    Column("username", Text, primary_key=True),
    Column("tag", Double, nullable=False),
)

# Set on the web page.
rule_points = Table(
    "rule_points",
    metadata,
    Column("name", Text, primary_key=True),  # in upper case
    Column("points", Double, nullable=False),
)

# A row for each recipient of each message. With `time`, the ID finds its scan.
history = Table(
    "history",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, nullable=False, index=True),
    Column("time", Double, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("state", Text),  # if it was held, or only observed
    Column("label", Text),  # this and the next two are null if it was not scanned
    Column("score", Double),
    Column("verdict", Integer),  # which of its scan's
    Column("recipient", Text, nullable=False),
    Column("username", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("identity", LargeBinary, index=True),
    Column("is_announced", Boolean, nullable=False, server_default=false()),  # in a digest
    Column("claimed_until", Double),  # while it is being released
    # What searches look at.
    Column("recipient_key", LargeBinary, nullable=False),
    Column("sender_key", LargeBinary, nullable=False),
    Column("author_key", LargeBinary),  # null if it is the sender's
    Column("subject_key", Text, nullable=False),
    Column("name_key", Text, nullable=False, server_default=""),  # the author's name
    Column("campaign", Text, nullable=False, server_default=""),
    Index("history_by_campaign", "campaign", "time"),
    Index("history_by_action", "action", "time"),
    Index("history_by_user", "username", "time", "action"),
    Index("history_by_recipient", "recipient_key", "time", "action"),
    Index("history_by_sender", "sender_key", "time", "action"),
    Index("history_by_author", "author_key", "time", "action"),
    sqlite_autoincrement=True,  # a release knows its lines by their numbers
)

scans = Table(
    "scans",
    metadata,
    Column("time", Double, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("evidence", LargeBinary, nullable=False),
    Column("features", LargeBinary, nullable=False),
    Column("text", LargeBinary),
)

# The room that each message takes in the history, so that no sum has to read its text.
footprints = Table(
    "footprints",
    metadata,
    Column("time", Double, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("source", BigInteger, nullable=False),  # a hash of where it came from; 0 if unknown
    ForeignKeyConstraint(
        ["time", "id"], [scans.c.time, scans.c.id], ondelete="CASCADE", onupdate="CASCADE"
    ),
    sqlite_with_rowid=False,
)


def _of_scan() -> tuple[Column[float], Column[str], ForeignKeyConstraint]:
    """For rows that go with their message."""
    key = ForeignKeyConstraint(
        ["time", "id"], [scans.c.time, scans.c.id], ondelete="CASCADE", onupdate="CASCADE"
    )
    return Column("time", Double, primary_key=True), Column("id", Text, primary_key=True), key


# A campaign has the ID of its first message, with which all later ones are compared.
fingerprints = Table(
    "fingerprints",
    metadata,
    *_of_scan(),
    Column("campaign", Text, nullable=False),
    Column("domain", BigInteger),  # a hash of the author's, unless the site knows the sender
    Column("spread", Double),  # of a first message: when many domains had sent it
    Column("fingerprint", LargeBinary, nullable=False),
    Index("fingerprints_by_campaign", "campaign", "time", "domain"),
    Index(
        "fingerprints_of_copies",
        *("time", "campaign"),
        sqlite_where=text("id != campaign"),
    ),
    Index(
        "fingerprints_by_spread",
        "spread",
        sqlite_where=text("spread IS NOT NULL"),
    ),
)

# For each key of a fingerprint, the first message of the latest campaign that had it.
campaign_keys = Table(
    "campaign_keys",
    metadata,
    Column(
        "key", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False
    ),
    Column("time", Double, nullable=False, index=True),
    Column("id", Text, nullable=False),
    ForeignKeyConstraint(
        ["time", "id"], [scans.c.time, scans.c.id], ondelete="CASCADE", onupdate="CASCADE"
    ),
)

# What else a message is searched by. Texts are in lower case.
search_terms = Table(
    "search_terms",
    metadata,
    *_of_scan(),
    Column("links", Text, nullable=False),  # each host between a dot and a space
    Column("files", Text, nullable=False),  # a name on each line
    Column("client", LargeBinary),
    Column("queue_id", Text, index=True),
    Column("message_id", Text, index=True),
)

# Each stretch of time that the clock has run through without a jump.
stretches = Table(
    "stretches",
    metadata,
    # This and the next are readings of the clock. SQLAlchemy 2.0 would make it a whole number.
    Column("first", Double, primary_key=True, autoincrement=False),
    Column("last", Double, nullable=False),
    Column("shift", Double, nullable=False),  # from a reading to the store's running time
)

# Counts of messages, so that no plot has to read the history.
tallies = Table(
    "tallies",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("hour", Integer, primary_key=True, autoincrement=False),  # since 1970
    Column("name", Text, primary_key=True),
    Column("messages", Integer, nullable=False),
    sqlite_with_rowid=False,
)

held = Table(
    "held",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("envelope", JSON, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("held_by_time", "time", "size", "id"),
)

# Each login that has passed a limit on outgoing mail, or is suspended.
logins = Table(
    "logins",
    metadata,
    Column("username", Text, primary_key=True),
    Column("breached", Double),
    Column("ended", Double),
    Column("cause", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("alert_due", Double),
    Column("is_suspended", Boolean, nullable=False),
)

# What logins have sent in the last day, and what is held of their mail.
submissions = Table(
    "submissions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("username", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("recipients", Integer, nullable=False),
    Column("unusual", Integer, nullable=False),
    Column("spam", Integer, nullable=False),
    Column("new_correspondents", JSON(none_as_null=True)),
    Column("message_id", Text, nullable=False),
    Column("is_held", Boolean, nullable=False),
    Index("submissions_by_user", "username", "time"),
)

habits = Table(
    "habits",
    metadata,
    Column("username", Text, primary_key=True),
    Column("trait", BigInteger, primary_key=True, autoincrement=False),  # a hash
    Column("first", Double, nullable=False),
    Column("last", Double, nullable=False),
)

# Who did what.
actions = Table(
    "actions",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("who", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("undo", JSON(none_as_null=True)),
    Column("undone_at", Double),
    Column("undone_by", Text),
    sqlite_autoincrement=True,  # a page that is still open names an action by its number
)

# Each copy that a recall has named.
recalls = Table(
    "recalls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("username", Text, primary_key=True),
    Column("time", Double, nullable=False),  # of the message
    Column("identity", LargeBinary, index=True),
    Column("action", Integer, nullable=False, index=True),
    Column("is_automatic", Boolean, nullable=False),
    Column("stage", Text, nullable=False),
    Column("changed", Double, nullable=False),
    Column("places", JSON, nullable=False),
    Column("remark", Text, nullable=False),
    Column("due", Double, index=True),
    Column("tries", Integer, nullable=False),
)

reports = Table(
    "reports",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("username", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("scan_id", Text, nullable=False),
    Column("alert_due", Double, index=True),
    Column("action", Integer, index=True),
    sqlite_autoincrement=True,
)

# The aggregate reports that others have sent.
dmarc_reports = Table(
    "dmarc_reports",
    metadata,
    Column("identity", LargeBinary, primary_key=True),  # a hash of what the report calls itself
    # The sender is part of the key, so that a forgery cannot take a real report's place.
    Column("author", Text, primary_key=True),
    Column("proof", Text, primary_key=True),
    Column("is_trusted", Boolean, nullable=False),  # when it came
    Column("time", Double, nullable=False),
    Column("domain", Text, nullable=False),
    Column("reporter", Text, nullable=False),
    Column("begins", Double, nullable=False),
    Column("ends", Double, nullable=False, index=True),
    Column("policy", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("records", LargeBinary, nullable=False),
    Index("dmarc_reports_by_trust", "is_trusted", "time", "size"),
)

# What is yet to be reported to other domains.
dmarc_counts = Table(
    "dmarc_counts",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),  # since 1970
    Column("site", Text, primary_key=True),  # the author's registered domain
    Column("key", LargeBinary, primary_key=True),  # a hash of the result
    Column("result", JSON, nullable=False),
    Column("messages", BigInteger, nullable=False),
)

# A host claims a report here before it sends it.
dmarc_sent = Table(
    "dmarc_sent",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("domain", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("destination", Text, nullable=False),  # the address's registered domain
    Column("is_done", Boolean, nullable=False),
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

# The models that are fitted all at once, cut into parts.
fitted = Table(
    "fitted",
    metadata,
    Column("model", Text, primary_key=True),
    Column("part", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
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
