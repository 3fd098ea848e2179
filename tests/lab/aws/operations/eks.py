"""EKS: clusters and managed node groups."""

from tests.lab.aws.errors import AwsError


def describe_cluster(aws, request):
    if request["name"] not in aws.eks_clusters:
        raise AwsError("ResourceNotFoundException", f"No cluster found for name: {request['name']}.", 404)
    return {"cluster": aws.eks_clusters[request["name"]]}


def describe_nodegroup(aws, request):
    nodegroup = _find(aws, request)
    return {"nodegroup": nodegroup.fields | {"scalingConfig": nodegroup.scaling}}


def update_nodegroup_config(aws, request):
    return {"update": _find(aws, request).update(request)}


def _find(aws, request):
    for group in aws.live_groups():
        if group.nodegroup and all(
            group.nodegroup.fields[key] == request[key] for key in ("clusterName", "nodegroupName")
        ):
            return group.nodegroup
    raise AwsError("ResourceNotFoundException", f"No node group found for name: {request['nodegroupName']}.", 404)
