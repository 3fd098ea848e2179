"""EC2's view of the groups' instances."""

import base64
from datetime import timedelta
from fnmatch import fnmatchcase

from tests.lab.aws.errors import AwsError
from tests.lab.aws.names import ACCOUNT, IMAGE, SUBNET
from tests.lab.aws.operations.listing import ec2_page
from tests.lab.aws.operations.pricing import HOURLY

CONSOLE_BYTES = 64 * 1024
XEN_FAMILIES = ("t2", "m3", "m4", "c3", "c4", "r3", "r4", "i3", "g3", "p2", "p3")
STATE_CODES = {"pending": 0, "running": 16, "shutting-down": 32, "terminated": 48}
TYPES = {  # vCPUs, MiB, GPUs
    "t2.micro": (1, 1024, 0),
    "m6i.large": (2, 8192, 0),
    "m6i.xlarge": (4, 16384, 0),
    "g4dn.xlarge": (4, 16384, 1),
    "g4dn.2xlarge": (8, 32768, 1),
}


def describe_instances(aws, request):
    ids, filters = request.get("InstanceIds"), request.get("Filters", [])
    if ids and "MaxResults" in request:
        message = "The parameter instancesSet cannot be used with the parameter maxResults"
        raise AwsError("InvalidParameterCombination", message)
    if sum(len(each.get("Values", [])) for each in filters) > 200:
        raise AwsError("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
    reservations = [
        {"ReservationId": f"r{each.id[1:]}", "OwnerId": ACCOUNT, "Groups": [], "Instances": [_instance(each)]}
        for each in _instances(aws, ids)
        if all(_passes(each, condition) for condition in filters)
    ]
    return ec2_page(aws, request, "Reservations", reservations, 5, 1000)


def get_console_output(aws, request):
    (instance,) = _instances(aws, [request["InstanceId"]])
    if request.get("Latest") and _hypervisor(instance.type) != "nitro":
        raise AwsError(
            "UnsupportedOperation", "This instance type does not support retrieving the latest console output."
        )
    output = base64.b64encode((instance.console() or "").encode()[-CONSOLE_BYTES:]).decode()
    return {"InstanceId": instance.id, "Timestamp": instance.terminated_at or aws.clock.at, "Output": output or None}


def describe_launch_template_versions(aws, request):
    key = "LaunchTemplateId" if "LaunchTemplateId" in request else "LaunchTemplateName"
    group = next((each for each in aws.groups if each.launch_template[key] == request.get(key)), None)
    if not group:
        code = (
            "InvalidLaunchTemplateId.NotFound" if key.endswith("Id") else "InvalidLaunchTemplateName.NotFoundException"
        )
        raise AwsError(code, f"The specified launch template, {request.get(key)}, does not exist.")
    template = dict(group.launch_template)
    number = version if (version := template.pop("Version")).isdecimal() else "1"
    if unknown := sorted(set(request.get("Versions", [])) - {number, "$Latest", "$Default"}):
        raise AwsError(
            "InvalidLaunchTemplateId.VersionNotFound", f"Could not find launch template version {unknown[0]}"
        )
    data = {"ImageId": IMAGE, "InstanceType": group.instance_type}
    template |= {"VersionNumber": int(number), "DefaultVersion": True, "LaunchTemplateData": data}
    return ec2_page(aws, request, "LaunchTemplateVersions", [template], 1, 200)


def describe_instance_types(aws, request):
    names = request.get("InstanceTypes") or list(TYPES)
    if len(names) > 100:
        raise AwsError("InvalidParameterValue", "At most 100 instance types may be specified")
    if unknown := ", ".join(each for each in names if each not in TYPES):
        raise AwsError("InvalidInstanceType", f"The following supplied instance types do not exist: [{unknown}]")
    return ec2_page(aws, request, "InstanceTypes", [_type(each) for each in names], 5, 100)


def _instances(aws, ids):
    known = {each.id: each for group in aws.groups for each in group.instances}
    if unknown := ", ".join(each for each in ids or [] if each not in known):
        raise AwsError("InvalidInstanceID.NotFound", f"The instance ID '{unknown}' does not exist")
    return [each for each in known.values() if not ids or each.id in ids]


def _tags(instance):
    return instance.tags | {"aws:autoscaling:groupName": instance.group.name}


def _state(instance):
    states = {"Pending": "pending", "Terminating:Proceed": "shutting-down", "Terminated": "terminated"}
    return states.get(instance.state, "running")


def _passes(instance, condition):
    name = condition["Name"]
    values = {"instance-id": instance.id, "instance-state-name": _state(instance)}
    if name not in values and not name.startswith("tag:"):
        raise AwsError("InvalidParameterValue", f"The filter '{name}' is invalid")
    value = values.get(name) or _tags(instance).get(name.removeprefix("tag:"))
    # EC2's wildcards are * and ?; a bracket is an ordinary character.
    patterns = [each.replace("[", "[[]") for each in condition.get("Values", [])]
    return value is not None and any(fnmatchcase(value, each) for each in patterns)


def _instance(instance):
    address = None if instance.terminated_at else f"10.0.{instance.number // 200}.{instance.number % 200 + 10}"
    return {
        "InstanceId": instance.id,
        "InstanceType": instance.type,
        "ImageId": IMAGE,
        "LaunchTime": int(instance.launched_at),
        "Placement": {"AvailabilityZone": instance.zone},
        "State": {"Name": _state(instance), "Code": STATE_CODES[_state(instance)]},
        "SubnetId": address and SUBNET,
        "PrivateIpAddress": address,
        "PrivateDnsName": f"ip-{address.replace('.', '-')}.ec2.internal" if address else "",
        "Tags": [{"Key": key, "Value": value} for key, value in _tags(instance).items()],
    }


def _hypervisor(instance_type):
    return "xen" if instance_type.partition(".")[0] in XEN_FAMILIES else "nitro"


def _type(name):
    cpus, memory, gpus = TYPES[name]
    gpu = {"Name": "T4", "Manufacturer": "NVIDIA", "Count": gpus, "MemoryInfo": {"SizeInMiB": 16384}}
    return {
        "InstanceType": name,
        "Hypervisor": _hypervisor(name),
        "ProcessorInfo": {"SupportedArchitectures": ["x86_64"]},
        "VCpuInfo": {"DefaultVCpus": cpus},
        "MemoryInfo": {"SizeInMiB": memory},
        "GpuInfo": {"Gpus": [gpu], "TotalGpuMemoryInMiB": 16384 * gpus} if gpus else None,
    }


def describe_spot_price_history(aws, request):
    """With a StartTime, the price in force then is given too."""
    types = [each for each in request.get("InstanceTypes", HOURLY) if each in HOURLY]
    history = [
        {"InstanceType": name, "AvailabilityZone": request["AvailabilityZone"], "ProductDescription": "Linux/UNIX"}
        | {"SpotPrice": f"{HOURLY[name] * share:.6f}", "Timestamp": request["StartTime"] - timedelta(hours=age)}
        for name in types
        for age, share in ((9, 0.6), (1, 0.5))
    ]
    return ec2_page(aws, request, "SpotPriceHistory", history, 5, 1000)
