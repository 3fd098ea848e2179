"""The ways to switch one check off: a branch is never taken, or one part of a condition is left out."""

import ast
import builtins
import copy
import gc
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import groupby
from pathlib import Path
from types import CodeType, FunctionType
from unittest import mock


@dataclass(frozen=True)
class Mutant:
    name: str
    path: str
    function: ast.FunctionDef
    position: int  # of the node that changes, in the order of ast.walk
    dropped: int | None  # an operand's index; None switches the whole condition off

    def in_force(self):
        function = copy.deepcopy(self.function)
        node = list(ast.walk(function))[self.position]
        if self.dropped is None:
            # The condition is still evaluated, since it may bind a name.
            node.test = ast.BoolOp(ast.And(), [node.test, ast.Constant(False)])
        else:
            del node.values[self.dropped]
        return _swapped(self.path, function)


@contextmanager
def probed(mutants, on_effect):
    """Changes nothing, but calls `on_effect` with a mutant whenever the part that it leaves out decides something."""

    def probe(index, deciding_value, value):
        if bool(value) is deciding_value:
            on_effect(mutants[index])
        return value

    def probe_operand(index, deciding_value, evaluate):
        try:
            return probe(index, deciding_value, evaluate())
        except Exception:  # raising decides something too
            on_effect(mutants[index])
            raise

    with ExitStack() as stack, mock.patch.multiple(builtins, _probe=probe, _probe_operand=probe_operand, create=True):
        for (path, original), own in groupby(enumerate(mutants), lambda pair: (pair[1].path, pair[1].function)):
            function = copy.deepcopy(original)
            nodes = list(ast.walk(function))
            for index, mutant in own:
                node = nodes[mutant.position]
                if mutant.dropped is None:
                    node.test = _call("_probe", index, True, node.test)
                else:
                    operand = ast.Lambda(ast.arguments([], [], None, [], [], None, []), node.values[mutant.dropped])
                    node.values[mutant.dropped] = _call("_probe_operand", index, isinstance(node.op, ast.Or), operand)
            stack.enter_context(_swapped(path, function))
        yield


def _call(probe, index, deciding_value, expression):
    return ast.Call(ast.Name(probe, ast.Load()), [ast.Constant(index), ast.Constant(deciding_value), expression], [])


@contextmanager
def _swapped(path, function):
    """Swaps the code of the loaded function, so that the lab keeps running from one mutant to the next."""
    module = ast.fix_missing_locations(_LoneOperands().visit(ast.Module([function], [])))
    codes = {(each.co_firstlineno, each.co_name): each for each in _functions_in(compile(module, path, "exec"))}
    # A closure that was made on import has to be swapped itself.
    originals = {each: each.__code__ for each in _loaded_functions(path) if _place(each) in codes}
    assert originals, f"{function.name} isn't loaded"
    for live in originals:
        live.__code__ = codes[_place(live)]
    try:
        yield
    finally:
        for live, original in originals.items():
            live.__code__ = original


def _functions_in(code):
    for each in code.co_consts:
        if isinstance(each, CodeType) and each.co_name.isidentifier():
            yield from (each, *_functions_in(each))


def _place(function):
    return function.__code__.co_firstlineno, function.__code__.co_name


class _LoneOperands(ast.NodeTransformer):
    def visit_BoolOp(self, node):
        self.generic_visit(node)
        return node.values[0] if len(node.values) == 1 else node


def mutants_of(path, label):
    tree, seen = ast.parse(path.read_text()), Counter()
    members = (each for top in tree.body for each in (top.body if isinstance(top, ast.ClassDef) else [top]))
    for function in (each for each in members if isinstance(each, ast.FunctionDef)):
        for position, node in enumerate(ast.walk(function)):
            for dropped, change in _changes(node):
                name = f"{label} {function.name}: {change}"
                seen[name] += 1
                suffix = f" ({seen[name]})" if seen[name] > 1 else ""
                yield Mutant(name + suffix, str(path), function, position, dropped)


def _changes(node):
    if isinstance(node, ast.If):
        yield None, f"never {ast.unparse(node.test)[:70]}"
    if isinstance(node, ast.BoolOp):
        for index, operand in enumerate(node.values):
            if not _is_default(node, index) and not any(isinstance(each, ast.NamedExpr) for each in ast.walk(operand)):
                yield index, f"without {ast.unparse(operand)[:70]}"


def _is_default(node, index):
    """As in `count or 0`, which checks nothing."""
    return index == len(node.values) - 1 and isinstance(node.values[index], ast.Constant | ast.JoinedStr)


@cache
def _loaded_functions(path):
    import_module(".".join(Path(path).relative_to(Path(__file__).parents[2]).with_suffix("").parts))
    return [each for each in gc.get_objects() if type(each) is FunctionType and each.__code__.co_filename == path]
