"""Records what each call to a model cost the operator.

A call is recorded in a transaction of its own, as soon as it ends. The model's owner bills it
whatever happens next, so the row must outlast a rejected answer, a refund and a batch's retry.
"""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Final, Literal
from uuid import UUID, uuid4

from pagemeter.billing.charge_service import retry_while_unavailable
from pagemeter.db import Database

Outcome = Literal["accepted", "rejected", "failed"]

_RECORD: Final = """
    INSERT INTO model_calls (id, account_id, charge_id, model, input_tokens, output_tokens,
                             cost_usd, outcome, reason)
    VALUES ($1, (SELECT account_id FROM charges WHERE id = $2), $2, $3, $4, $5, $6, $7, $8)
    ON CONFLICT (id) DO NOTHING
"""


@dataclass(frozen=True)
class ModelCall:
    charge_id: UUID
    model: str
    """The name that callers know it by."""
    input_tokens: int
    output_tokens: int
    cost_usd: Decimal | None
    """None if the model's price is unknown."""
    outcome: Outcome
    """Whether its answer was used, was thrown away, or never came."""
    reason: str | None = None
    """Why it was not accepted, as a code such as `cut_off`. Never the model's own text."""
    id: UUID = field(default_factory=uuid4)


@retry_while_unavailable
async def record(database: Database, call: ModelCall) -> None:
    """The charge may be closed, and its account erased. Recording a call again adds nothing."""
    usage = call.input_tokens, call.output_tokens, call.cost_usd
    await database.fetch_row(
        _RECORD, call.id, call.charge_id, call.model, *usage, call.outcome, call.reason
    )
