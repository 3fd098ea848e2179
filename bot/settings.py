"""The settings file, checked at start-up."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from bot import yaml_text
from bot.errors import BadInput
from bot.schedule import WEEKDAY_MORNINGS, checked_cron, checked_timezone
from playbooks.model.durations import parse_duration
from playbooks.model.hpa import HpaDefaults
from playbooks.model.selector import Selector

LARGEST_FILE = 2**20
T = TypeVar("T")


def _duration(written: object) -> timedelta:
    return parse_duration(f"{written}s" if str(written).isdecimal() else str(written).replace(" ", ""))


def _selector(written: object) -> str:
    text = ",".join(f"{key}={value}" for key, value in written.items()) if isinstance(written, dict) else str(written)
    return str(Selector.parse(text)) if text else ""


def _slack_id(prefixes: str, example: str) -> BeforeValidator:
    def check(written: object) -> str:
        text = str(written).strip()
        if len(text) < 2 or text[0] not in prefixes or not text.isalnum() or text != text.upper():
            raise ValueError(f"expected a Slack id such as {example}, not a name")
        return text

    return BeforeValidator(check)


def web_address(written: object) -> str:
    text = str(written).strip()
    if not re.fullmatch(r"https?://[\w.\[\]:-]+(/[!$-;=@-~]*)?", text, re.ASCII):
        raise ValueError("expected an address such as https://host:9090, without a password or a query")
    return text.rstrip("/")


WebAddress = Annotated[str, BeforeValidator(web_address)]
HourlyPrices = dict[
    Annotated[str, AfterValidator(lambda name: name.strip().lower())],
    Annotated[float, BeforeValidator(lambda price: str(price).strip(" $")), Field(ge=0, lt=1e6)],
]
Duration = Annotated[timedelta, BeforeValidator(_duration)]
Approver = Annotated[str, _slack_id("UWS", "U012ABCDEF or S034GHIJKL")]
Channel = Annotated[str, _slack_id("CGD", "C056MNOPQR")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _blank_keys_are_unset(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class ApprovalRule(_Section):
    """An empty list puts no limit on the scope."""

    approvers: list[Approver] = []
    clusters: list[str] = []
    namespaces: list[str] = []
    groups: list[str] = []
    kinds: list[str] = []


class Protected(_Section):
    namespaces: list[str] = []
    groups: list[str] = []


class RemovalCap(_Section):
    instances: Annotated[int, Field(ge=0)] | None = None
    pods: Annotated[int, Field(ge=0)] | None = None
    per: Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=30))] = timedelta(hours=1)

    @property
    def is_set(self) -> bool:
        return self.instances is not None or self.pods is not None


class Reading(_Section):
    channels: dict[Channel, list[str] | None] = {}  # each with its namespaces; empty sets no limit
    shared_channels: list[Channel] = []
    boot_logs: list[Channel] = []


class Approvals(_Section):
    approvers: list[Approver] = []
    rules: list[ApprovalRule] = []
    second_person: Literal["irreversible", "always", "never"] = "irreversible"
    expire_after: Annotated[Duration, Field(gt=timedelta(0), le=timedelta(days=1))] = timedelta(minutes=15)
    break_glass: bool = False
    protected: Protected = Protected()
    removal_cap: RemovalCap = RemovalCap()

    @property
    def is_read_only(self) -> bool:
        return not self.approvers and not any(rule.approvers for rule in self.rules)


class ControllerFlags(_Section):
    tolerance: Annotated[float, Field(ge=0, lt=1)] = 0.1
    downscale_window: Annotated[Duration, Field(le=timedelta(days=1))] = timedelta(minutes=5)


class PrometheusSettings(_Section):
    url: WebAddress
    labels: dict[
        Annotated[str, Field(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")], str
    ] = {}  # that pick this cluster's series
    token_file: Path | None = None
    sigv4: bool = False

    @model_validator(mode="before")
    @classmethod
    def _may_be_just_its_url(cls, data: Any) -> Any:
        return {"url": data} if isinstance(data, str) else data


class SourceSettings(_Section):
    """Where objects come from that no Argo CD or Flux object accounts for. An empty list puts no limit."""

    path: str = "."
    values: list[str] = []  # from the repository's root, in Helm's order
    branch: str = ""  # empty: the repository's default
    clusters: list[str] = []
    namespaces: list[str] = []
    releases: list[str] = []


class Repository(_Section):
    url: WebAddress
    forge: Literal["github", "gitlab", "gitea"] | None = None  # told from the address, for the public ones
    api_url: WebAddress | None = None
    token_file: Path | None = None
    token_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] = "SCALEWHY_GIT_TOKEN"
    sources: list[SourceSettings] = []

    @property
    def kind(self) -> str:
        public = {"github.com": "github", "gitlab.com": "gitlab", "gitea.com": "gitea", "codeberg.org": "gitea"}
        return self.forge or public.get(self.url.split("/")[2], "")

    @model_validator(mode="after")
    def _is_on_a_known_forge(self) -> "Repository":
        if not self.kind or self.url.count("/") < 4:
            raise ValueError(
                "expected the url of one repository, and for your own host a forge: github, gitlab or gitea"
            )
        return self


class ClusterSettings(_Section):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]{0,62}$")] = "default"
    context: str | None = None
    eks: Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w-]{0,99}$")] | None = None
    in_cluster: bool = False
    region: str | None = None
    role_arn: str | None = None
    channels: list[Channel] = []
    hpa_defaults: ControllerFlags = ControllerFlags()
    mirror: bool = True
    record: bool = True
    prometheus: PrometheusSettings | None = None
    prices: HourlyPrices = {}

    @property
    def controller(self) -> HpaDefaults:
        return HpaDefaults(self.hpa_defaults.tolerance, int(self.hpa_defaults.downscale_window.total_seconds()))

    @property
    def ways_in(self) -> list[str]:
        return [key for key in ("context", "eks", "in_cluster") if getattr(self, key)]

    @model_validator(mode="after")
    def _has_one_way_in(self) -> "ClusterSettings":
        if len(self.ways_in) > 1:
            raise ValueError(f"{' and '.join(self.ways_in)} exclude each other")
        return self


class Digest(_Section):
    channel: Channel | None = None
    cron: Annotated[str, AfterValidator(checked_cron)] = WEEKDAY_MORNINGS
    timezone: Annotated[str, AfterValidator(checked_timezone)] = "UTC"
    cluster: str | None = None
    namespace: Annotated[str, Field(pattern=r"^([a-z0-9][a-z0-9-]{0,62})?$")] = ""
    labels: Annotated[str, BeforeValidator(_selector)] = ""


class Alerts(_Section):
    channels: list[Channel] = []


class Settings(_Section):
    alerts: Alerts = Alerts()
    approvals: Approvals = Approvals()
    reading: Reading = Reading()
    clusters: list[ClusterSettings] = [ClusterSettings()]
    digests: list[Digest] = []
    repositories: list[Repository] = []

    @field_validator("clusters")
    @classmethod
    def _are_distinct(cls, clusters: list[ClusterSettings]) -> list[ClusterSettings]:
        if len({cluster.name for cluster in clusters}) < len(clusters):
            raise ValueError("two clusters have the same name")
        channels = [channel for cluster in clusters for channel in set(cluster.channels)]
        if shared := next((channel for channel in channels if channels.count(channel) > 1), None):
            raise ValueError(f"two clusters have the channel {shared}")
        return clusters or [ClusterSettings()]

    @model_validator(mode="after")
    def _digests_name_known_clusters(self) -> "Settings":
        for index, digest in enumerate(self.digests):
            if digest.cluster not in (None, *(cluster.name for cluster in self.clusters)):
                raise ValueError(f"digests[{index}].cluster: no cluster has that name")
        return self

    def means_all(self, name: str | None) -> bool:
        return (name or "").lower() == "all" and all(each.name.lower() != "all" for each in self.clusters)

    def clusters_for_digest(self, name: str | None, channel: str) -> list[ClusterSettings]:
        """The named cluster, else the one bound to the channel, else all."""
        bound = [each for each in self.clusters if channel in each.channels]
        return [self.cluster(name)] if name else bound or self.clusters

    def cluster(self, name: str | None, channel: str = "") -> ClusterSettings:
        """The named cluster, else the one bound to the channel, else the first."""
        if name is None:
            return next((each for each in self.clusters if channel in each.channels), self.clusters[0])
        alike = [each for each in self.clusters if each.name.lower() == name.lower()]
        found = next((each for each in alike if each.name == name or len(alike) == 1), None)
        if found is None:
            raise BadInput(f"No cluster named {name!r}. Configured: {', '.join(each.name for each in self.clusters)}.")
        return found


def load_settings(path: Path | None) -> Settings:
    return Settings() if path is None else _loaded(path, Settings)


def load_prices(path: Path) -> dict[str, float]:
    if prices := _loaded(path, dict[str, float], HourlyPrices):
        return prices
    raise BadInput(f"{path} has no prices. Give a line for each instance type, such as m5.large: 0.096.")


def _loaded(path: Path, result: type[T], checked_as: Any = None) -> T:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if len(data) > LARGEST_FILE:
        raise BadInput(f"{path} is larger than 1 MiB, which no file of settings or prices is.")
    try:
        # All as text, for the models to convert: a namespace may be called 2024, or no.
        documents = [document for document in yaml_text.load_all(data, lambda key: True) if document is not None]
    except yaml_text.UNREADABLE as error:
        raise BadInput(f"{path}: {yaml_text.describe(error, data)}") from None
    if len(documents) > 1:
        raise BadInput(f"{path}: expected one YAML document, not {len(documents)}")
    try:
        return TypeAdapter[T](checked_as or result).validate_python(documents[0] if documents else {})
    except ValidationError as error:
        raise BadInput(f"{path}: {'; '.join(map(complaint, error.errors()[:20]))}") from None


def complaint(error: ErrorDetails, upper: bool = False) -> str:
    """Names the key but never the value, which may be a secret."""
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).removeprefix(".")
    plain = {"extra_forbidden": "unknown key", "missing": "not set", "model_type": "expected keys and values"}
    reason = plain.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{key.upper() if upper else key}: {reason}" if key else reason
