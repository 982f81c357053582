"""Records that a process is taking jobs, so that the metrics can count the live workers."""

from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID, uuid4

from sqlalchemy import delete, func
from sqlalchemy.dialects.postgresql import insert

from pagemeter.db import Database
from pagemeter.db.tables import worker_heartbeats as heartbeats


@dataclass(frozen=True)
class Heartbeat:
    database: Database
    lifetime: timedelta
    id: UUID = field(default_factory=uuid4)

    async def beat(self) -> None:
        renewed = {"expires_at": func.now() + self.lifetime}
        upsert = insert(heartbeats).values(id=self.id, **renewed)
        async with self.database.connect() as db:
            await db.execute(upsert.on_conflict_do_update(index_elements=["id"], set_=renewed))
            await db.execute(delete(heartbeats).where(heartbeats.c.expires_at < func.now()))

    async def stop(self) -> None:
        async with self.database.connect() as db:
            await db.execute(delete(heartbeats).where(heartbeats.c.id == self.id))
