"""The environment variables of the commands that need Slack or Redis."""

import re
from typing import Annotated, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.errors import BadInput
from bot.settings import complaint


class StoreEnvironment(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, str_strip_whitespace=True)

    scalewhy_redis_url: SecretStr = SecretStr("redis://localhost:6379/0")
    scalewhy_redis_password: SecretStr = SecretStr("")

    @property
    def redis(self) -> tuple[str, str]:
        return self.scalewhy_redis_url.get_secret_value(), self.scalewhy_redis_password.get_secret_value().strip()


class Environment(StoreEnvironment):
    slack_bot_token: SecretStr
    slack_app_token: SecretStr | None = None
    slack_signing_secret: SecretStr | None = None
    scalewhy_listen: str | None = None
    scalewhy_log_format: Literal["json", "text"] | None = None
    scalewhy_slack_api_url: Annotated[str, Field(pattern=r"^https?://\S+$")] = "https://slack.com/api/"

    @field_validator("slack_bot_token", "slack_app_token", "slack_signing_secret")
    @classmethod
    def _is_one_word(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is None:
            return None
        text = secret.get_secret_value().strip()
        if not re.fullmatch(r"[!#-&(-~]+", text):
            raise ValueError("expected one word, without quotes or spaces")
        return SecretStr(text)

    @field_validator("scalewhy_listen")
    @classmethod
    def _is_host_and_port(cls, address: str | None) -> str | None:
        if address is not None:
            host, colon, port = address.rpartition(":")
            if not colon or not port.isdecimal() or int(port) > 65535:
                raise ValueError("expected HOST:PORT")
            return f"{host or '*'}:{port}"
        return None


def load_environment(*, takes_requests: bool = True) -> Environment:
    try:
        environment = Environment()  # type: ignore[call-arg]
    except ValidationError as error:
        raise BadInput("; ".join(complaint(each, upper=True) for each in error.errors())) from None
    if takes_requests and not environment.slack_app_token and not environment.slack_signing_secret:
        raise BadInput("Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP.")
    return environment
