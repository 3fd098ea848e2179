"""Results and errors as (status, headers, content), in each protocol's envelope."""

import json
from datetime import UTC
from xml.etree.ElementTree import Element, SubElement, tostring

from botocore.utils import parse_to_aware_datetime

from tests.lab.aws.names import new_uuid

JSON_TYPES = {"json": "application/x-amz-json-1.0", "rest-json": "application/json"}


def success(call, result):
    shape = call.model.output_shape
    if call.protocol in JSON_TYPES:
        return _json_reply(call, 200, _to_json(shape, result))
    root = Element(f"{call.name}Response", xmlns=call.model.metadata["xmlNamespace"])
    if call.protocol == "ec2":
        _texts(root, requestId=new_uuid())
        _to_xml(root, shape, result)
    else:
        if shape:
            _to_xml(SubElement(root, shape.serialization["resultWrapper"]), shape, result)
        _texts(SubElement(root, "ResponseMetadata"), RequestId=new_uuid())
    return _xml_reply(200, root)


def failure(call, error):
    blame = "Receiver" if error.status >= 500 else "Sender"
    if call.protocol == "rest-json":
        return _json_reply(call, error.status, {"message": error.message}, {"x-amzn-ErrorType": error.code})
    if call.protocol == "json":
        # CloudWatch moved from the query protocol, and still sends its old codes in this header.
        old_code = {"x-amzn-query-error": f"{error.code};{blame}"}
        return _json_reply(call, error.status, {"__type": error.code, "message": error.message}, old_code)
    if call.protocol == "ec2":
        root = Element("Response")
        _texts(SubElement(SubElement(root, "Errors"), "Error"), Code=error.code, Message=error.message)
        _texts(root, RequestID=new_uuid())
    else:
        root = Element("ErrorResponse")
        _texts(SubElement(root, "Error"), Type=blame, Code=error.code, Message=error.message)
        _texts(root, RequestId=new_uuid())
    return _xml_reply(error.status, root)


def _json_reply(call, status, content, headers=None):
    common = {"Content-Type": JSON_TYPES[call.protocol], "x-amzn-RequestId": new_uuid()}
    return status, common | (headers or {}), json.dumps(content).encode()


def _xml_reply(status, root):
    return status, {"Content-Type": "text/xml"}, tostring(root, encoding="utf-8")


def _texts(parent, **children):
    for name, text in children.items():
        SubElement(parent, name).text = text


def _members(shape, value):
    """(name on the wire, shape, value) of each member that is set."""
    if unknown := set(value) - set(shape.members):
        raise ValueError(f"AWS's {shape.name} has no {', '.join(sorted(unknown))}")
    for name, member in shape.members.items():
        if value.get(name) is not None:
            yield member.serialization.get("name", name), member, value[name]


def _to_json(shape, value):
    match shape.type_name:
        case "structure":
            return {name: _to_json(member, each) for name, member, each in _members(shape, value)}
        case "list":
            return [_to_json(shape.member, each) for each in value]
        case "map":
            return {key: _to_json(shape.value, each) for key, each in value.items()}
        case "timestamp":
            return parse_to_aware_datetime(value).timestamp()
    return value


def _to_xml(element, shape, value):
    match shape.type_name:
        case "structure":
            for name, member, each in _members(shape, value):
                _to_xml(SubElement(element, name), member, each)
        case "list":
            for each in value:
                _to_xml(SubElement(element, shape.member.serialization.get("name", "member")), shape.member, each)
        case "timestamp":
            moment = parse_to_aware_datetime(value).astimezone(UTC)
            element.text = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        case "boolean":
            element.text = "true" if value else "false"
        case _:
            element.text = str(value)
