"""Makes another fix in Git, where the object's deployer won't revert it."""

from playbooks.fixes import AnyTarget, Draft, Effect, FixKind, Refused, StoredEdit, Undoable, builds, removal
from playbooks.model.fix import Fix, FixRequest, Refusal

KIND = FixKind(
    name="git.pull-request",
    does="It pushes a branch with the smallest edit that renders exactly another fix, and opens a pull request. "
    "Closing that request takes it back.",
    never="It never merges, never pushes to an existing branch, and contacts only the repositories in the settings.",
    undoable=Undoable.YES,
    removes=removal.nothing,
    needs=(),
)
SUMMARY = "Open a pull request"


class ThroughGit(StoredEdit, frozen=True, tag="through-git"):
    request: FixRequest
    cause: str  # for the description


@builds(ThroughGit, on=AnyTarget)
def through_git(asked: AnyTarget, edit: ThroughGit) -> Draft:
    from playbooks.fixes.build import build  # which imports every kind

    world = asked.world
    if world.pull_request_for is None:
        raise Refused("no repository is in the settings")
    if isinstance(fix := build(world, edit.request), Refusal):
        raise Refused(fix.reason)
    if isinstance(step := world.pull_request_for(world, fix), Refusal):
        raise Refused(step.reason)
    effect = Effect(
        f"Once it is merged and deployed: {fix.effect.text}",
        None,
        fix.effect.within_seconds,
        once_merged=fix.effect.done_when,
    )
    return Draft(KIND, f"{SUMMARY}: {fix.summary}", effect, fix.risk, (step,))


def offer(fix: Fix, cause: str) -> Fix:
    """For a button. The edit is looked for only once that is pressed."""
    effect = Effect(f"{fix.summary} in Git: {fix.effect.text}")
    return Fix(
        KIND.name, FixRequest(fix.request.target, ThroughGit(fix.request, cause)), SUMMARY, effect, fix.risk, (), True
    )
