"""Keep what was confirmed while a change of a record waits for its decision"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("staff_records", sa.Column("confirmed_fields", sa.JSON(none_as_null=True)))
