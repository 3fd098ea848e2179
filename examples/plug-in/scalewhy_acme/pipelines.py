"""A playbook for pipeline/NAME. A pipeline's driver starts its workers, and nothing else ends them."""

from playbooks.api import Context, Effect, Finding, Playbook

PIPELINE, ROLE = "acme.example/pipeline", "acme.example/role"


def explain(context: Context) -> list[Finding] | None:
    if context.pods is None:
        return []  # unread, so the answer is "unknown"
    pods = [pod for pod in context.pods if pod.labels.get(PIPELINE) == context.name]
    if not pods:
        return None
    live = [pod for pod in pods if pod.phase not in ("Succeeded", "Failed") and not pod.is_terminating]
    if not live or any(pod.labels.get(ROLE) == "driver" for pod in live):
        return []
    return [
        Finding(
            code="acme.orphaned-workers",
            effect=Effect.HOLDS,
            headline=f"Pipeline {context.name} is held by workers that outlived their driver.",
            summary=f"Still running: {', '.join(pod.name for pod in live)}.",
            advice=(f"Delete the pods labelled {PIPELINE}={context.name}.",),
        )
    ]


PLAYBOOK = Playbook(kind="pipeline", explain=explain, reads_pods=True)
