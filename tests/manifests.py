"""Kubernetes objects for tests, live and saved alike."""


def metadata(name, namespace, **more):
    return {"name": name, "namespace": namespace, **more}


def container(name="app", **requests):
    return {"name": name, "image": "example.com/app", "resources": {"requests": requests}}


def workload(name, namespace, replicas, *containers, kind="Deployment", **spec):
    labels = {"app": name}
    pod = {"containers": list(containers) or [container(cpu="100m", memory="256Mi")]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {
        "apiVersion": "argoproj.io/v1alpha1" if kind == "Rollout" else "apps/v1",
        "kind": kind,
        "metadata": metadata(name, namespace),
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template, **spec},
    }


def hpa(target, *metrics, minimum=2, maximum=10, down=None, name=None):
    meta = target["metadata"]
    reference = {"apiVersion": target["apiVersion"], "kind": target["kind"], "name": meta["name"]}
    spec = {"scaleTargetRef": reference, "minReplicas": minimum, "maxReplicas": maximum, "metrics": list(metrics)}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": metadata(name or meta["name"], meta["namespace"]),
        "spec": spec | ({} if down is None else {"behavior": {"scaleDown": down}}),
    }


def utilization(percent):
    return {"type": "Utilization", "averageUtilization": percent}


def average(quantity):
    return {"type": "AverageValue", "averageValue": quantity}


def value(quantity):
    return {"type": "Value", "value": quantity}


def resource(name, target, container=None):
    source = {"name": name, "target": utilization(target) if isinstance(target, int) else target}
    if container:
        return {"type": "ContainerResource", "containerResource": source | {"container": container}}
    return {"type": "Resource", "resource": source}


def external(name, target):
    return {"type": "External", "external": {"metric": {"name": name}, "target": target}}


def per_pod(name, quantity):
    return {"type": "Pods", "pods": {"metric": {"name": name}, "target": average(quantity)}}


def of_service(service, name, target):
    described = {"apiVersion": "v1", "kind": "Service", "name": service}
    return {"type": "Object", "object": {"describedObject": described, "metric": {"name": name}, "target": target}}


def policy(kind, amount, seconds):
    return {"type": kind, "value": amount, "periodSeconds": seconds}


def scaled_object(target, *triggers, **spec):
    meta = target["metadata"]
    return {
        "apiVersion": "keda.sh/v1alpha1",
        "kind": "ScaledObject",
        "metadata": metadata(meta["name"], meta["namespace"]),
        "spec": {"scaleTargetRef": {"name": meta["name"]}, "triggers": list(triggers), **spec},
    }


def owned_by(obj, kind, name, api_version="apps/v1", uid="0"):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": True}
    obj["metadata"]["ownerReferences"] = [owner]
    return obj


def condition(kind, status, reason="", message="", **times):
    return {"type": kind, "status": str(status), "reason": reason, "message": message, **times}


def node(name, instance_id="", labels=None, taints=(), ready=True, created=None, since=None, **allocatable):
    size = {"cpu": "4", "memory": "16Gi", "pods": "58", **allocatable}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels or {}, "creationTimestamp": created},
        "spec": {"providerID": f"aws:///us-east-1a/{instance_id}" if instance_id else None, "taints": list(taints)},
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [condition("Ready", ready, lastTransitionTime=since)],
        },
    }


def pod(name, namespace, node=None, requests=None, **spec):
    spec = {"containers": [container(**(requests or {"cpu": "100m"}))], "nodeName": node, **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata(name, namespace), "spec": spec}


def autoscaler(cluster, *flags, version="1.30.7"):
    discovery = (
        f"--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/{cluster}"
    )
    program = {
        "name": "cluster-autoscaler",
        "image": f"example.com/cluster-autoscaler:v{version}",
        "command": ["./cluster-autoscaler", discovery, *flags],
    }
    return workload("cluster-autoscaler", "kube-system", 1, program)


def discovery_tags(cluster):
    return {"k8s.io/cluster-autoscaler/enabled": "true", f"k8s.io/cluster-autoscaler/{cluster}": "owned"}
