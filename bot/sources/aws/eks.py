"""The way into an EKS cluster, without a kubeconfig or the AWS CLI."""

import base64
import time

from bot.errors import Unreachable
from bot.sources.aws.api import AwsApi, AwsError, NoAnswer

# EKS accepts a token for 15 minutes, and botocore renews a role's keys when they have that long left.
TOKEN_SECONDS = 300


class EksCluster:
    def __init__(self, api: AwsApi, name: str) -> None:
        self._api, self._name = api, name
        self._token, self._signed_at = "", 0.0

    def describe(self) -> tuple[str, str]:
        """Its endpoint, and its certificate authority in PEM."""
        if not self._api.region:
            raise Unreachable(f"EKS cluster {self._name} has no region: set it in the settings, or AWS_REGION.")
        try:
            found = next(self._api.pages("eks", "DescribeCluster", name=self._name))["cluster"]
            return found["endpoint"], base64.b64decode(found["certificateAuthority"]["data"]).decode()
        except (AwsError, NoAnswer) as error:
            raise Unreachable(f"Can't look up EKS cluster {self._name} in {self._api.region}: {error}.") from None
        except KeyError:
            raise Unreachable(f"EKS cluster {self._name} has no endpoint yet.") from None

    def token(self) -> str:
        """A signed request for our identity, which the cluster has STS answer."""
        if not 0 <= time.time() - self._signed_at < TOKEN_SECONDS:
            try:
                url = self._api.signed_identity_url({"x-k8s-aws-id": self._name})
            except (AwsError, NoAnswer) as error:
                raise Unreachable(f"no token for EKS cluster {self._name}: {error}") from None
            self._token = f"k8s-aws-v1.{base64.urlsafe_b64encode(url.encode()).decode().rstrip('=')}"
            self._signed_at = time.time()
        return self._token
