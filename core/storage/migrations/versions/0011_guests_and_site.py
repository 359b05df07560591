"""Add guests, drafts of flows, usage by day, and the history of versions"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    for column in (sa.Column("network", sa.Text), sa.Column("kept_until", sa.Double)):
        op.add_column("accounts", column)
        is_set = sa.text(f"{column.name} IS NOT NULL")
        op.create_index(
            f"ix_accounts_{column.name}",
            "accounts",
            [column.name],
            sqlite_where=is_set,
            postgresql_where=is_set,
        )
    op.add_column("agents", sa.Column("has_web_chat", sa.Boolean))
    op.add_column("versions", sa.Column("published_at", sa.Double))
    op.add_column("versions", sa.Column("deleted_files", _JSON))
    # Nothing recorded which of the earlier versions visitors had.
    op.execute(
        "UPDATE versions SET published_at = created_at"
        " WHERE number = (SELECT published FROM agents WHERE agents.id = versions.agent_id)"
    )
    op.add_column("feed", sa.Column("changed_at", sa.Double))
    op.create_index("ix_feed_changed_at", "feed", ["changed_at"])
    op.create_table(
        "flow_drafts",
        sa.Column("id", _NUMBER, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        _part_of("flow_drafts", "agent_id", "agents", index=True),
        _part_of("flow_drafts", "person_id", "people", index=True),
        *(sa.Column(each, _JSON, nullable=False) for each in ("base", "edited")),
        sa.PrimaryKeyConstraint("id", name="pk_flow_drafts"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "usage_marks",
        _part_of("usage_marks", "agent_id", "agents", index=False),
        sa.Column("day", sa.Text, nullable=False),
        sa.Column("turns", _NUMBER, nullable=False),
        sa.Column("cost", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("agent_id", "day", name="pk_usage_marks"),
    )


def _part_of(table: str, name: str, target: str, *, index: bool) -> sa.Column[int]:
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{name}", ondelete="CASCADE")
    return sa.Column(name, _NUMBER, key, nullable=False, index=index)
