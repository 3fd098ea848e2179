"""The EKS managed node group that owns an Auto Scaling group."""

from functools import partial

from tests.lab.aws.capacity import SIZES
from tests.lab.aws.errors import AwsError
from tests.lab.aws.names import SUBNET, arn, new_uuid

UPDATE_SECONDS, REVERT_SECONDS = 2, 5
GROUP_FIELDS = {"minSize": "MinSize", "maxSize": "MaxSize", "desiredSize": "DesiredCapacity"}


class Nodegroup:
    def __init__(self, group, cluster, name, labels, taints):
        self.group, self.clock = group, group.clock
        self.fields = {
            "nodegroupName": name,
            "nodegroupArn": arn("eks", f"nodegroup/{cluster}/{name}/{new_uuid()}"),
            "clusterName": cluster,
            "createdAt": group.fields["CreatedTime"],
            "modifiedAt": group.fields["CreatedTime"],
            "status": "ACTIVE",
            "capacityType": "ON_DEMAND",
            "instanceTypes": [group.instance_type],
            "subnets": [SUBNET],
            "nodeRole": arn("iam", "role/eks-node", region=""),
            "labels": dict(labels),
            "taints": list(taints),
            "resources": {"autoScalingGroups": [{"name": group.name}]},
            "health": {"issues": []},
            "tags": {},
        }
        self._by_token, self._unedited = {}, {}
        self._updating = self._reverting = None
        tags = {"eks:cluster-name": cluster, "eks:nodegroup-name": name, f"kubernetes.io/cluster/{cluster}": "owned"}
        for key, value in tags.items():
            group.tag(key, value)
        for instance in group.members:
            instance.tags |= tags

    @property
    def scaling(self):
        return {ours: self.group.fields[theirs] for ours, theirs in GROUP_FIELDS.items()}

    def events(self):
        return filter(None, [self._updating, self._reverting])

    def update(self, request):
        token = request.get("clientRequestToken") or new_uuid()
        if token in self._by_token:
            first_request, update = self._by_token[token]
            if request != first_request:
                raise AwsError("InvalidRequestException", "The token was already used with different parameters")
            return update
        if self.fields["status"] not in ("ACTIVE", "DEGRADED"):
            raise AwsError("ResourceInUseException", "Nodegroup cannot be updated as it is not in Active State", 409)
        sizes = self.scaling | request.get("scalingConfig", {})
        low, high, desired = sizes["minSize"], sizes["maxSize"], sizes["desiredSize"]
        if low > desired:
            raise AwsError(
                "InvalidParameterException", f"Minimum capacity {low} can't be greater than desired size {desired}"
            )
        if desired > high:
            raise AwsError(
                "InvalidParameterException", f"Desired capacity {desired} can't be greater than max size {high}"
            )
        update = {
            "id": new_uuid(),
            "status": "InProgress",
            "type": "ConfigUpdate",
            "createdAt": self.clock.at,
            "errors": [],
        }
        self._by_token[token] = request, update
        self._updating = self.clock.at + UPDATE_SECONDS, partial(self._apply, request, update, self.fields["status"])
        self.fields["status"] = "UPDATING"
        return update

    def notice_edit(self, before):
        """The group was changed directly, and had the fields `before`."""
        if self.group.aws.eks_reverts_edits:
            now = self.group.fields
            self._unedited = {
                name: before.get(name) for name in before | now if before.get(name) != now.get(name)
            } | self._unedited
            self._reverting = self.clock.at + REVERT_SECONDS, self._revert

    def _apply(self, request, update, status):
        self._updating = None
        self.fields.update(status=status, modifiedAt=self.clock.at)
        sizes = {GROUP_FIELDS[name]: size for name, size in request.get("scalingConfig", {}).items()}
        if not self._resized(sizes):
            update["status"] = "Failed"
            return
        update["status"] = "Successful"
        self._unedited = {name: value for name, value in self._unedited.items() if name not in sizes}
        labels = request.get("labels", {})
        self.fields["labels"] |= labels.get("addOrUpdateLabels", {})
        for key in labels.get("removeLabels", []):
            self.fields["labels"].pop(key, None)

    def _revert(self):
        old, self._unedited, self._reverting = self._unedited, {}, None
        self._resized({name: old.pop(name) for name in SIZES if name in old})
        for name, value in old.items():
            if value is None:
                self.group.fields.pop(name, None)
            else:
                self.group.fields[name] = value

    def _resized(self, sizes):
        """False if the group has moved meanwhile, so that these sizes no longer fit."""
        try:
            self.group.capacity.resize(sizes)
        except AwsError:
            return False
        return True
