"""An HTTP request, turned back into the operation and parameters that boto3 was given."""

import functools
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from botocore.loaders import Loader
from botocore.model import OperationModel, ServiceModel
from botocore.utils import parse_timestamp

SERVICE_BY_SIGNING_NAME = {"monitoring": "cloudwatch", "elasticloadbalancing": "elbv2"}
SERVICES = ("autoscaling", "cloudwatch", "ec2", "eks", "elbv2", "pricing", "sts")
FROM_TEXT = {
    "boolean": "true".__eq__,
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "timestamp": parse_timestamp,
}


@dataclass
class Call:
    service: str = ""
    protocol: str = "query"
    name: str = ""
    access_key: str | None = None
    model: OperationModel | None = None
    parameters: dict = field(default_factory=dict)


@functools.cache
def service_model(service):
    return ServiceModel(Loader().load_service_model(service, "service-2"), service)


def decode(method, path, headers, body):
    # All services share one address, so only the signature's scope tells them apart.
    scope = re.search(r"Credential=([^/]+)/\d+/[^/]+/([^/]+)/", headers.get("Authorization", ""))
    key, signed_for = scope.groups() if scope else (None, "")
    call = Call(SERVICE_BY_SIGNING_NAME.get(signed_for, signed_for), access_key=key)
    service = service_model(call.service) if call.service in SERVICES else None
    if target := headers.get("X-Amz-Target"):
        call.protocol, call.name, call.parameters = "json", target.rpartition(".")[2], json.loads(body)
    elif "x-www-form-urlencoded" in headers.get("Content-Type", ""):
        form = dict(parse_qsl(body.decode(), keep_blank_values=True))
        call.protocol, call.name = "ec2" if call.service == "ec2" else "query", form.get("Action", "")
    else:
        call.protocol = "rest-json"
        call.name, in_path = _route(service, method, path.partition("?")[0])
        call.parameters = in_path | (json.loads(body or "{}") if in_path else {})
    if service and call.name in service.operation_names:
        call.model = service.operation_model(call.name)
        if call.protocol in ("query", "ec2") and call.model.input_shape:
            call.parameters = _from_form(call.model.input_shape, _nested(form), call.protocol == "ec2")
    return call


def _route(service, method, path):
    for name in service.operation_names if service else ():
        operation = service.operation_model(name)
        pattern = re.sub(r"\{(\w+)\+?\}", r"(?P<\1>[^/]+)", operation.http["requestUri"])
        if operation.http["method"] == method and (found := re.fullmatch(pattern, path)):
            return name, {
                member: unquote(found[shape.serialization.get("name", member)])
                for member, shape in operation.input_shape.members.items()
                if shape.serialization.get("location") == "uri"
            }
    return f"{method} {path}", {}


def _nested(form):
    """{"A.1.B": "x"} as {"A": {"1": {"B": "x"}}}."""
    tree = {}
    for key, value in form.items():
        *parents, leaf = key.split(".")
        functools.reduce(lambda node, part: node.setdefault(part, {}), parents, tree)[leaf] = value
    return tree


def _from_form(shape, node, is_ec2):
    if shape.type_name == "structure":
        return {
            name: _from_form(member, node[key], is_ec2)
            for name, member in shape.members.items()
            if (key := _form_name(name, member, is_ec2)) in node
        }
    if shape.type_name == "list":
        # An empty list arrives as an empty string, and EC2 leaves out the "member" level.
        items = node if is_ec2 or not node else node[shape.member.serialization.get("name", "member")]
        return [_from_form(shape.member, items[index], is_ec2) for index in sorted(items, key=int)]
    return FROM_TEXT.get(shape.type_name, lambda text: text)(node)


def _form_name(name, shape, is_ec2):
    name = shape.serialization.get("name", name)
    return shape.serialization.get("queryName", name[0].upper() + name[1:]) if is_ec2 else name
