"""The workload's pods as they would be after a rollout with other requests."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from playbooks import wording
from playbooks.model import Pod
from playbooks.model.meta import Metadata
from playbooks.model.pods import Container, PodSpec
from playbooks.model.quantity import Quantity
from playbooks.views.workload.containers import application_container
from playbooks.views.workload.view import WorkloadView
from playbooks.what_if.names import Request
from playbooks.what_if.outcome import Unanswerable

Holder = TypeVar("Holder", Container, PodSpec)


def specimens(view: WorkloadView) -> list[Pod]:
    """The workload's pods or, where they weren't read, one made from its template."""
    template = view.workload.spec.template if view.workload else None
    return view.own_pods or ([Pod(metadata=Metadata("template"), spec=template.spec)] if template else [])


def placed(view: WorkloadView, request: Request) -> Request:
    """With the container that is meant."""
    pods = specimens(view)
    names = list(dict.fromkeys(each.name for pod in pods for each in pod.spec.lasting_containers))
    if not names or request.container in names:
        return request
    if request.container:
        where = "Its pods have" if view.own_pods else "Its pods weren't read, and its template has"
        raise Unanswerable(f"No container named {request.container}. {where} {wording.names(names, 12)}.")
    if request.resource in pods[0].spec.resources.requests:
        return request
    if main := application_container(pods[0], view.workload):
        return Request(request.resource, main)
    choices = " or ".join(f"{name}.requests.{request.resource}" for name in names)
    raise Unanswerable(f"Which container's {request.resource} request? Use {choices}.")


def holders(pods: Sequence[Pod], request: Request) -> list[Container | PodSpec]:
    if not request.container:
        return [pod.spec for pod in pods]
    return [each for pod in pods for each in pod.spec.lasting_containers if each.name == request.container]


def resized(pod: Pod, requests: Mapping[Request, int]) -> Pod:
    def again(holder: Holder, name: str) -> Holder:
        new = {key.resource: Quantity(f"{milli}m") for key, milli in requests.items() if key.container == name}
        return replace(holder, resources=replace(holder.resources, requests=holder.resources.requests | new))

    spec = replace(
        again(pod.spec, ""),
        containers=tuple(again(each, each.name) for each in pod.spec.containers),
        init_containers=tuple(again(each, each.name) for each in pod.spec.init_containers),
    )
    return replace(pod, spec=spec)
