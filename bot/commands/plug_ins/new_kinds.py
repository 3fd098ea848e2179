"""Lets an installed playbook answer for a kind of target that isn't built in."""

from collections.abc import Callable
from functools import partial

from bot.commands.plug_ins.discovery import installed
from bot.commands.plug_ins.guard import Batch
from bot.commands.plug_ins.rules import lacking, may_see
from bot.commands.targets import Target
from bot.errors import BadInput, Problem, Unreachable
from playbooks.judge.report import playbook_report
from playbooks.model.kinds import Ref
from playbooks.model.report import Finding, Report, Verdict
from playbooks.model.world import World
from playbooks.plug_ins.contexts import for_playbook
from playbooks.plug_ins.offered import Context, Playbook
from playbooks.plug_ins.vetting import vetted


def with_playbooks(world: World, target: Target, home_namespace: str, built_in: Callable[[], Report]) -> Report:
    """`built_in` is asked where no playbook has an answer: an HPA may scale a custom resource of the same kind."""
    plug_ins = installed()
    name = next((name for name, each in plug_ins.playbooks.items() if each.kind == target.kind), None)
    if name is None:
        return _without_playbook(target, built_in)
    playbook, own = plug_ins.playbooks[name], world.afresh()
    namespace = target.namespace or (home_namespace if playbook.reads_pods else "")
    ref = Ref(world.cluster, target.kind, namespace, target.name)
    if not may_see(world, ref):
        raise BadInput(f"This channel may not ask about {ref}.")
    context = for_playbook(own, ref, reads_pods=playbook.reads_pods)
    (result,) = Batch(name, [partial(_explain, playbook, context, ref)]).results()
    not_loaded = [failure.unread for failure in plug_ins.failures]
    if isinstance(result, list):
        return lacking(playbook_report(own, ref, result), not_loaded)
    try:
        return lacking(built_in(), [result.unread] if result else [])
    except Problem:
        if result:
            headline = f"Can't tell what holds {ref}: plug-in {name} failed."
            return Report(ref, Verdict.UNKNOWN, headline, None, (), (), (result.unread, *own.unread, *not_loaded))
        if own.unread:
            raise Unreachable(f"Can't look for {target}: its pods weren't read ({own.unread[0].reason}).") from None
        raise BadInput(f"Plug-in {name} knows no {target}{f' in namespace {namespace}' * bool(namespace)}.") from None


def _without_playbook(target: Target, built_in: Callable[[], Report]) -> Report:
    try:
        return built_in()
    except Problem as problem:
        failures = installed().failures
        if not failures or not target.kind.islower():
            raise
        # The playbook for this kind may be among them.
        told = " ".join(f"Plug-in {each.name} was {each.reason}." for each in failures)
        problem.args = (f"{problem} {told}",)
        raise


def _explain(playbook: Playbook, context: Context, subject: Ref) -> list[Finding] | None:
    returned = playbook.explain(context)
    return None if returned is None else vetted(returned, subject)
