"""What a group has unless a test says otherwise."""

from tests.lab.aws.names import SUBNET, ZONE, arn, new_id, new_uuid

BOOT_LOG = (
    (0, "Linux version 6.1.0 (builder@lab) #1 SMP PREEMPT_DYNAMIC"),
    (6, "cloud-init[1500]: Cloud-init v. 22.2.2 running 'init'. Up 6.00 seconds."),
    (12, "cloud-init[1700]: Cloud-init v. 22.2.2 running 'modules:final'. Up 12.00 seconds."),
    (20, "cloud-init[1700]: Cloud-init v. 22.2.2 finished. Datasource DataSourceEc2.  Up 20.00 seconds"),
)


def clean_boot(uptime_seconds):
    return "".join(f"[{second:12.6f}] {line}\n" for second, line in BOOT_LOG if second <= uptime_seconds)


def launch_template(name, given):
    mixed = given.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("LaunchTemplateSpecification", {})
    made_up = {"LaunchTemplateId": new_id("lt"), "LaunchTemplateName": name, "Version": "1"}
    return made_up | (given.get("LaunchTemplate") or mixed)


def fields(name, template, now, given):
    has_other_source = "MixedInstancesPolicy" in given or "LaunchConfigurationName" in given
    role = "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
    return {
        "AutoScalingGroupName": name,
        "AutoScalingGroupARN": arn("autoscaling", f"autoScalingGroup:{new_uuid()}:autoScalingGroupName/{name}"),
        **({} if has_other_source else {"LaunchTemplate": template}),
        "DefaultCooldown": 300,
        "AvailabilityZones": [ZONE],
        "LoadBalancerNames": [],
        "TargetGroupARNs": [],
        "HealthCheckType": "EC2",
        "HealthCheckGracePeriod": 0,
        "CreatedTime": now,
        "SuspendedProcesses": [],
        "VPCZoneIdentifier": SUBNET,
        "EnabledMetrics": [],
        "Tags": [],
        "TerminationPolicies": ["Default"],
        "NewInstancesProtectedFromScaleIn": False,
        "ServiceLinkedRoleARN": arn("iam", role, region=""),
        "TrafficSources": [{"Identifier": each, "Type": "elbv2"} for each in given.get("TargetGroupARNs", [])],
    } | given
