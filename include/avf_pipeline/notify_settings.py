"""The `notify` key of a data set file."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints

Alarm = Literal["review", "no_data", "invalid", "failed"]
ConnectionId = Annotated[str, StringConstraints(pattern=r"^[\w.-]+$")]
Address = Annotated[str, StringConstraints(pattern=r"^[^\s@,;<>]+@[^\s@,;<>]+$")]
Topic = Annotated[str, StringConstraints(pattern=r"^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$")]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class NotifySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    slack: ConnectionId | None = None
    """The Airflow connection that holds the webhook's address, which is a secret."""
    email: Annotated[tuple[Address, ...], BeforeValidator(_listed)] = ()
    smtp_conn_id: ConnectionId = "smtp_default"
    sns: Topic | None = None
    """A standard topic's ARN."""
    when: Annotated[tuple[Alarm, ...], BeforeValidator(_listed)] = (
        "review",
        "no_data",
        "invalid",
        "failed",
    )
