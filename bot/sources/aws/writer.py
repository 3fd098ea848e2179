"""The only code that writes to an account."""

from collections.abc import Callable

from bot.sources.aws.api import AwsApi, AwsError, NoAnswer
from bot.sources.writes import NothingToAnswer, WriteInDoubt, WriteRefused, WriteTurnedAway
from playbooks.model.steps import AwsStep


def send(api: AwsApi, step: AwsStep, before_send: Callable[[], None] | None = None) -> None:
    try:
        api.call_once(*step.request, before_send=before_send)
    except NoAnswer as error:
        raise (WriteInDoubt if error.was_sent else WriteTurnedAway)(str(error)) from None
    except AwsError as error:
        if error.is_throttled:
            raise WriteTurnedAway(str(error), error.retry_after) from None
        if "no active lifecycle action" in str(error).lower():
            raise NothingToAnswer(str(error)) from None
        raise (WriteInDoubt if error.status >= 500 else WriteRefused)(str(error)) from None
