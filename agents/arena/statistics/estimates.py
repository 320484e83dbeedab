"""A figure with its interval, and how records of such figures are published."""

from typing import Any, NamedTuple


class Estimate(NamedTuple):
    value: float
    interval: list[float] | None
    """The 95% interval, if there is enough data for one."""


def published(record: Any) -> Any:
    """Return records as plain data. An estimate named `x` becomes the keys `x` and `x_ci`."""
    if isinstance(record, list):
        return [published(each) for each in record]
    fields = record._asdict() if hasattr(record, "_asdict") else record
    if not isinstance(fields, dict):
        return record
    data: dict[str, Any] = {}
    for key, value in fields.items():
        if isinstance(value, Estimate):
            data |= {key: value.value, f"{key}_ci": value.interval}
        else:
            data[key] = published(value)
    return data
