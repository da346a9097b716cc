"""Which of a campaign's audits were drawn from all of its present candidates."""

from alembic import op
from sqlalchemy import Column, Integer

revision = "002"
down_revision = "001"


def upgrade() -> None:
    for name in ("audit_size", "audit_start"):
        op.add_column("campaigns", Column(name, Integer, nullable=False, server_default="0"))
