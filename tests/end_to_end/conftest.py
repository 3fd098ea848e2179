import pytest

from tests.lab.bot_process import ASKER
from tests.lab.clocked import Clock


@pytest.fixture
def say(slack):
    return lambda text, user=ASKER, **where: slack.next_message(lambda: slack.slash(text, user, **where))


@pytest.fixture
def press(slack):
    return lambda message, button, user=ASKER: slack.next_message(lambda: slack.click(message, button, user))


@pytest.fixture
def mention(slack):
    return lambda text, under=None: slack.next_message(lambda: slack.mention(text, ASKER, under))


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path)
