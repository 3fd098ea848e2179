"""Auto Scaling's operations that change something. Each checks everything before it changes anything."""

from tests.lab.aws import hooks
from tests.lab.aws.capacity import SIZES
from tests.lab.aws.errors import AwsError, invalid
from tests.lab.aws.operations.listing import among, at_most

PROCESSES = (
    *("Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance", "HealthCheck"),
    *("InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions", "RemoveFromLoadBalancerLowPriority"),
)


def update_auto_scaling_group(aws, request):
    group = _configurable(aws, request["AutoScalingGroupName"])
    before = dict(group.fields)
    if request.get("HealthCheckGracePeriod", 0) < 0:
        raise invalid("HealthCheckGracePeriod must be greater than or equal to 0")
    group.capacity.resize(request)
    group.fields.update({name: request[name] for name in request.keys() - {*SIZES, "SkipZonalShiftValidation"}})
    if request.get("DefaultInstanceWarmup") == -1:
        del group.fields["DefaultInstanceWarmup"]
    if group.nodegroup:
        group.nodegroup.notice_edit(before)


def set_desired_capacity(aws, request):
    group, desired = _configurable(aws, request["AutoScalingGroupName"]), request["DesiredCapacity"]
    low, high = group.fields["MinSize"], group.fields["MaxSize"]
    if not low <= desired <= high:
        bound = f"below min value {low}" if desired < low else f"above max value {high}"
        raise invalid(f"New SetDesiredCapacity value {desired} is {bound} for the AutoScalingGroup.")
    group.set_desired(desired)


def complete_lifecycle_action(aws, request):
    group, hook = aws.group(request["AutoScalingGroupName"]), request["LifecycleHookName"]
    instance_id, token = request.get("InstanceId"), request.get("LifecycleActionToken")
    if request["LifecycleActionResult"] not in hooks.RESULTS:
        raise invalid("'LifecycleActionResult' must be one of: CONTINUE, ABANDON")
    if not (instance_id or token):
        raise invalid("Either a lifecycle action token or an instance ID must be specified")
    for each in group.members:
        if hook in each.actions and instance_id in (None, each.id) and token in (None, each.actions[hook].token):
            each.answer(hook, request["LifecycleActionResult"])
            return
    raise hooks.nothing_open(instance_id, token)


def terminate_instance_in_auto_scaling_group(aws, request):
    ids, decrements = at_most(100, request, "InstanceIds"), request["ShouldDecrementDesiredCapacity"]
    if bool(ids) == ("InstanceId" in request) or (ids and "AutoScalingGroupName" not in request):
        raise invalid("Specify either InstanceId, or InstanceIds and AutoScalingGroupName")
    instances = [_terminable(aws, request, each) for each in dict.fromkeys(ids or [request["InstanceId"]])]
    fields = _unmanaged(instances[0].group).fields
    if decrements and fields["DesiredCapacity"] - len(instances) < fields["MinSize"]:
        raise invalid(
            f"Currently, desiredSize equals minSize ({fields['MinSize']}). Terminating instance without replacement "
            "will violate group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or "
            "lower group's min size."
        )
    activities = []
    for each in instances:
        words = f"instance {each.id} was taken out of service in response to a user request"
        if decrements:
            fields["DesiredCapacity"] -= 1
            words += f", shrinking the capacity from {fields['DesiredCapacity'] + 1} to {fields['DesiredCapacity']}"
        lingers = each.phase == "Pending:Wait" and aws.terminate_while_waiting == "after-hook"
        activities.append(each.terminate(each.log.clause(words), after_hook=lingers))
    return {"Activities": activities} if ids else {"Activity": activities[0]}


def set_instance_protection(aws, request):
    group = _unmanaged(aws.group(request["AutoScalingGroupName"]))
    instances = [group.member(each) for each in at_most(50, request, "InstanceIds")]
    for each in instances:
        if each.state not in ("InService", "EnteringStandby", "Standby"):
            raise invalid(f"The instance {each.id} is not in InService or EnteringStandby or Standby.")
    for each in instances:
        each.is_protected = request["ProtectedFromScaleIn"]


def resume_processes(aws, request):
    fields, names = _unmanaged(aws.group(request["AutoScalingGroupName"])).fields, request.get("ScalingProcesses", [])
    if unknown := sorted(set(names) - set(PROCESSES)):
        raise invalid(f"Invalid scaling process: {unknown[0]}")
    fields["SuspendedProcesses"] = [
        each for each in fields["SuspendedProcesses"] if not among(each["ProcessName"], names)
    ]


def suspend_processes(aws, request):
    resume_processes(aws, request)
    aws.group(request["AutoScalingGroupName"]).fields["SuspendedProcesses"] += [
        {"ProcessName": name, "SuspensionReason": "User suspended"} for name in request["ScalingProcesses"]
    ]


def put_lifecycle_hook(aws, request):
    group, name = _configurable(aws, request["AutoScalingGroupName"]), request["LifecycleHookName"]
    if name not in group.hooks and len(group.hooks) >= 50:
        raise AwsError("LimitExceeded", "You may not create more than 50 lifecycle hooks for an Auto Scaling group")
    group.hooks[name] = hooks.revised(group.hooks.get(name, {}), request)


def create_or_update_tags(aws, request):
    for tag in request["Tags"]:
        if tag.get("ResourceType") != "auto-scaling-group" or not {"ResourceId", "PropagateAtLaunch"} <= set(tag):
            raise invalid(f"Incomplete tags information for these tags - {tag['Key']}")
        if tag["Key"].startswith("aws:"):
            raise invalid("Tag keys starting with 'aws:' are reserved for internal use")
        _configurable(aws, tag["ResourceId"])
    for tag in request["Tags"]:
        aws.group(tag["ResourceId"]).tag(tag["Key"], tag.get("Value", ""), tag["PropagateAtLaunch"])


def delete_tags(aws, request):
    for tag in request["Tags"]:
        fields = _configurable(aws, tag["ResourceId"]).fields
        fields["Tags"] = [each for each in fields["Tags"] if each["Key"] != tag["Key"]]


def _unmanaged(group):
    if operator := group.fields.get("Operator"):
        raise invalid(
            f"AutoScalingGroup {group.name} is managed by {operator['Principal']}, and only it can make changes"
        )
    return group


def _configurable(aws, name):
    group = _unmanaged(aws.group(name))
    if group.is_deleted:
        raise invalid(f"AutoScalingGroup {name} is pending delete.")
    return group


def _terminable(aws, request, instance_id):
    groups = [each for each in aws.live_groups() if request.get("AutoScalingGroupName") in (None, each.name)]
    if any(each["InstanceId"] == instance_id for group in groups for each in group.warm_pool):
        raise invalid(f"The instance {instance_id} is in a warm pool and cannot be terminated with this operation.")
    instance = next((each for group in groups for each in group.members if each.id == instance_id), None)
    if not instance:
        raise invalid(f"Instance Id not found - No managed instance found for instance ID: {instance_id}")
    if instance.state == "Terminating:Retained":
        if request["ShouldDecrementDesiredCapacity"]:
            raise invalid(f"The instance {instance_id} is retained, so desired capacity cannot be decremented for it.")
    elif instance.removal or (instance.state.startswith("Pending") and aws.terminate_while_waiting == "refused"):
        activity = instance.removal or instance.activity
        raise AwsError("ScalingActivityInProgress", f"Activity {activity['ActivityId']} is in progress.")
    return instance
