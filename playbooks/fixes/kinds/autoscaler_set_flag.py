"""Changes one of Cluster Autoscaler's flags."""

from playbooks.fixes import Draft, Effect, FixKind, Refused, StoredEdit, Undoable, builds, removal
from playbooks.fixes.patches import patch_of
from playbooks.model import World
from playbooks.model.fix import AutoscalerRestarted, Fix, Removal
from playbooks.model.permission import Permission
from playbooks.model.steps import Change
from playbooks.views.autoscaler.flags import MADE_UP, REPEATABLE, SINCE, flags_in, is_shell_wrapped
from playbooks.views.autoscaler.options import DEFAULT_THRESHOLD
from playbooks.views.autoscaler.view import Autoscaler

RESTART_SECONDS = 300
RESTART = "Restarts Cluster Autoscaler, which then starts its timers and backoffs afresh."
_EFFECTS = {
    "nodes": "The autoscaler takes the group's bounds from this flag.",
    "scale-down-enabled": "Unneeded nodes are removed again, in every group.",
    "scale-down-delay-after-add": "Scale-down resumes that soon after a scale-up, in every group.",
    "scale-down-unneeded-time": "An unneeded node goes after that long, in every group without a tag of its own.",
    "scale-down-utilization-threshold": "Nodes up to that share may go, in every group without a tag of its own.",
    "scale-down-gpu-utilization-threshold": "GPU nodes up to that share may go, in every group without its own tag.",
    "ignore-daemonsets-utilization": "DaemonSets no longer count towards any node's utilization.",
    "ignore-mirror-pods-utilization": "Static pods no longer count towards any node's utilization.",
    "ignore-taint": "The autoscaler waits for a node with this taint instead of adding another.",
    "startup-taint": "The autoscaler waits for a node with this taint instead of adding another.",
}


def _removal(world: World, fix: Fix) -> Removal:
    """Every node whose workloads request no more than the threshold may go."""
    edit, threshold = fix.request.edit, DEFAULT_THRESHOLD
    if fix.is_reversible or not isinstance(edit, SetFlag):
        return Removal()
    if edit.flag.endswith("utilization-threshold") and edit.value:
        threshold = max(threshold, float(edit.value))
    return Removal(instances=sum(view.utilization.own_share <= threshold for view in removal.all_nodes(world)))


KIND = FixKind(
    name="autoscaler.set-flag",
    does="It sets a flag and restarts Cluster Autoscaler. A flag that frees nodes for removal can't be undone.",
    never="It never sets a flag that the running version isn't known to have.",
    undoable=Undoable.DEPENDS,
    removes=_removal,
    needs=(Permission("apps", "deployments", "patch", "cluster-autoscaler", is_in_autoscaler_namespace=True),),
)


class SetFlag(StoredEdit, frozen=True, tag="set-flag"):
    flag: str  # Cluster Autoscaler's, without its dashes
    value: str | None  # None removes it


@builds(SetFlag, on=Autoscaler)
def set_flag(autoscaler: Autoscaler, edit: SetFlag) -> Draft:
    deployment, container = autoscaler.deployment, autoscaler.container
    flag = f"--{edit.flag}" + ("" if edit.value is None else f"={edit.value}")
    summary = f"Remove {flag}" if edit.value is None else f"Set {flag}"
    if deployment is None or deployment.spec.template is None or container is None or is_shell_wrapped(container):
        raise Refused(f"{summary} on Cluster Autoscaler; its command line can't be edited from here", is_advice=True)
    if deployment.spec.strategy.type == "Recreate":
        raise Refused(
            f"{summary} on Cluster Autoscaler; its Recreate strategy rules out a safe restart", is_advice=True
        )
    if deployment.is_mid_rollout and edit.flag not in MADE_UP:
        raise Refused("Cluster Autoscaler is in the middle of a rollout")
    _check_known(autoscaler, edit)

    base = ("spec", "template", "spec", "containers", deployment.spec.template.spec.containers.index(container))
    lists = {"command": list(container.command), "args": list(container.args)}
    # The last one wins, and args come after the command.
    holders = [name for name, words in lists.items() if _positions(words, edit)]
    usual = "args" if container.args else "command"
    name = holders[-1] if holders else usual
    if not lists[name]:
        raise Refused(f"{summary} on Cluster Autoscaler; its flags come from its image", is_advice=True)
    # The image is a precondition, since the flag was checked against its version.
    image = Change((*base, "image"), container.image, container.image)
    patch = patch_of(
        autoscaler.world, deployment, image, Change((*base, name), lists[name], _edited(lists[name], edit))
    )
    text = "It can start again." if edit.flag in MADE_UP else _EFFECTS.get(edit.flag, "It applies to every group.")
    effect = Effect(text, AutoscalerRestarted(edit.flag, edit.value), RESTART_SECONDS)
    removes = edit.flag.startswith("scale-down-") or edit.flag.endswith("-utilization")
    risk = f"{RESTART} Other nodes that this frees are removed too." if removes else RESTART
    return Draft(KIND, summary, effect, risk, (patch,), deployment, is_reversible=not removes)


def _check_known(autoscaler: Autoscaler, edit: SetFlag) -> None:
    if edit.value is None:
        return
    since, version = SINCE.get(edit.flag), autoscaler.version
    if since is None:
        raise Refused(f"--{edit.flag} is not a flag that scalewhy knows Cluster Autoscaler to have")
    if since and (version is None or version < since) and (version or not autoscaler.flags.all(edit.flag)):
        running = f"is {'.'.join(map(str, version))}" if version else "has an image tag that gives no version"
        needs = ".".join(map(str, since))
        raise Refused(f"--{edit.flag} needs Cluster Autoscaler {needs}, and this one {running}", is_advice=True)


def _positions(words: list[str], edit: SetFlag) -> list[range]:
    """Where the flag stands now. A repeatable one counts only with the same subject, such as the group of --nodes."""
    subject = (edit.value or "").split(":", 2)[-1]
    same = (flag for flag in flags_in(words) if flag.name == edit.flag)
    return [flag.words for flag in same if edit.flag not in REPEATABLE or flag.value.split(":", 2)[-1] == subject]


def _edited(words: list[str], edit: SetFlag) -> list[str]:
    positions = _positions(words, edit)
    if edit.value is None:
        return [word for index, word in enumerate(words) if not any(index in each for each in positions)]
    if not positions:
        return [*words, f"--{edit.flag}={edit.value}"]
    last = positions[-1][-1]
    return [*words[:last], edit.value if len(positions[-1]) > 1 else f"--{edit.flag}={edit.value}", *words[last + 1 :]]
