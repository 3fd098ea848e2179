"""The only code that writes to an account."""

from bot.sources.aws.api import AwsApi, AwsError, NoAnswer
from bot.sources.writes import NothingToAnswer, WriteInDoubt, WriteRefused, WriteThrottled
from playbooks.model.steps import AwsStep


def send(api: AwsApi, step: AwsStep) -> None:
    try:
        api.call_once(*step.request)
    except NoAnswer as error:
        raise (WriteInDoubt if error.was_sent else WriteRefused)(str(error)) from None
    except AwsError as error:
        if error.is_throttled:
            raise WriteThrottled(str(error)) from None
        if "no active lifecycle action" in str(error).lower():
            raise NothingToAnswer(str(error)) from None
        raise (WriteInDoubt if error.status >= 500 else WriteRefused)(str(error)) from None
