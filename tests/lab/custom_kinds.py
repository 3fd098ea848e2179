"""Minimal definitions for KEDA, Argo, Flux, Karpenter and a made-up scalable kind. No controller runs for them."""

from tests.lab.processes import wait_for


def _definition(kind, group, version, status_replicas=None, scope="Namespaced"):
    plural = f"{kind.lower()}s".replace("ys", "ies")
    subresources = {"status": {}}
    if status_replicas:
        paths = {"specReplicasPath": ".spec.replicas", "labelSelectorPath": ".status.selector"}
        subresources["scale"] = paths | {"statusReplicasPath": status_replicas}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {"name": version, "served": True, "storage": True, "schema": schema, "subresources": subresources}
            ],
        },
    }


def install(plane):
    definitions = (
        _definition("ScaledObject", "keda.sh", "v1alpha1"),
        _definition("Rollout", "argoproj.io", "v1alpha1", ".status.HPAReplicas"),
        _definition("NodePool", "karpenter.sh", "v1", scope="Cluster"),
        _definition("NodeClaim", "karpenter.sh", "v1", scope="Cluster"),
        _definition("Application", "argoproj.io", "v1alpha1"),
        _definition("Kustomization", "kustomize.toolkit.fluxcd.io", "v1"),
        _definition("HelmRelease", "helm.toolkit.fluxcd.io", "v2"),
        _definition("GitRepository", "source.toolkit.fluxcd.io", "v1"),
        _definition("Fleet", "example.com", "v1", ".status.replicas"),
    )
    plane.apply(*definitions)
    for spec in (definition["spec"] for definition in definitions):
        path = f"/apis/{spec['group']}/{spec['versions'][0]['name']}"
        wait_for(lambda path=path: plane.call("GET", path))
