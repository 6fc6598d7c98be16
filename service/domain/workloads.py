"""How much work an action is on a bank, which decides between a thread and a helper process."""

from typing import NamedTuple

from ogive.service.domain.services import Services


class Workload(NamedTuple):
    """The cost of an action for each item and record, as the bytes that take as long to parse."""

    per_item: int = 0
    per_record: int = 0

    async def size(self, services: Services, bank_id: str) -> int:
        """Estimate the work on this bank, as the size that `Helpers.run` takes."""
        bank = await services.leased_banks.get(bank_id)
        return self.per_item * bank.item_count + self.per_record * bank.record_count


FORM_FIGURES = Workload(per_item=5000)
VERSION_FIGURES = Workload(per_item=1000)
STATISTICS = Workload(per_item=1000, per_record=100)
EACH_RECORD = Workload(per_record=200)  # to refit on it, score it, or see whose it is
RECORDS_AS_CSV = Workload(per_record=2000)
