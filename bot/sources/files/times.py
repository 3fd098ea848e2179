"""Year 1 and year 9999 stand for "never". No wait can be added to them, so they become merely far off."""

from datetime import UTC, datetime
from typing import TypeVar

from msgspec import Struct, structs

T = TypeVar("T")
_EARLIEST, _LATEST = 1000, 9000


def with_reckonable_times(record: T) -> T:
    if isinstance(record, tuple):
        for each in record:
            with_reckonable_times(each)
    elif isinstance(record, Struct):
        for name, value in zip(record.__struct_fields__, structs.astuple(record), strict=True):
            if type(value) is datetime:
                if (year := min(max(value.year, _EARLIEST), _LATEST)) != value.year:
                    structs.force_setattr(record, name, datetime(year, 1, 1, tzinfo=UTC))
            elif value and isinstance(value, (tuple, Struct)):
                with_reckonable_times(value)
    return record
