"""Add questions for the staff, saved answers and the weekly card"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for total in ("thumbs_up", "thumbs_down"):  # Each rating is stored with its message.
        op.drop_column("usage", total)
    op.add_column("agents", sa.Column("skips_weekly_card", sa.Boolean))
    op.add_column("agents", sa.Column("missing_file", sa.Text))
    op.add_column("staff_records", sa.Column("network", sa.Text))
    op.execute(
        "UPDATE staff_records"
        " SET network = (SELECT network FROM accounts WHERE accounts.id = account_id)"
    )
    op.add_column("staff_records", sa.Column("is_question", sa.Boolean))
    op.add_column("messages", sa.Column("lacks_answer", sa.Boolean))
    is_set = sa.text("lacks_answer IS NOT NULL")
    op.create_index(
        "ix_messages_lacks_answer",
        "messages",
        ["lacks_answer"],
        sqlite_where=is_set,
        postgresql_where=is_set,
    )
    agent = sa.ForeignKey("agents.id", name="fk_saved_answers_agent_id", ondelete="CASCADE")
    author = sa.ForeignKey("people.id", name="fk_saved_answers_author_id", ondelete="SET NULL")
    op.create_table(
        "saved_answers",
        sa.Column("id", _NUMBER, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("agent_id", _NUMBER, agent, nullable=False, index=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("terms", sa.LargeBinary, nullable=False),
        sa.Column("vector", sa.LargeBinary),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("author_id", _NUMBER, author, index=True),
        sa.Column("origin", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_saved_answers"),
        sqlite_autoincrement=True,
    )
