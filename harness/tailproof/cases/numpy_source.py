"""Numbers, functions and dataclasses as source that runs without tailproof."""

import ast
import builtins
import dataclasses
import inspect
import linecache
import math
import symtable
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from itertools import count
from textwrap import dedent
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from tailproof_reference import domains, primitives
from tailproof_reference.validation import require

# The reference's own versions of these call compiled kernels.
_IN_NUMPY: dict[Any, str] = {
    primitives.norm: "def norm(v):\n    return np.sqrt(np.sum(v**2, axis=tuple(range(1, v.ndim)), keepdims=True))",
    primitives.clip: "def clip(v, threshold):\n    return v * (threshold / np.maximum(norm(v), threshold))",
    primitives.normalize: "def normalize(v):\n    return v / np.where(norm(v) > 0, norm(v), 1)",
    primitives.transposed_product: "def transposed_product(m, v):\n    return np.einsum('rqd,rq->rd', m, v)",
    primitives.hypot: "def hypot(a, b, weights=None):\n    u, v = weights or (1, 1)\n    return np.hypot(u * a, v * b)",
    primitives.newton_schulz: "def newton_schulz(x, coefficients, iterations):\n a, b, c = coefficients\n"
    " for _ in range(iterations):\n  gram = x @ x.mT\n  x = a * x + (b * gram + c * (gram @ gram)) @ x\n return x",
    domains.Box: "class Box:\n def __init__(self, radius): self.radius = radius\n def project(self, x): "
    "return np.clip(x, -self.radius, self.radius)",
    require: "def require(holds, name, value, wanted):\n    assert holds, f'{name} must be {wanted}'",
}


class UnwritableError(Exception):
    """A value has no source that would run without tailproof."""


class NumpySource:
    """Gives an expression for each value. `str` gives the imports and definitions that the expressions rely on.

    A function is copied from its file, with the present values of the names that it uses. Code of the standard
    library and of other installed packages is imported instead.
    """

    def __init__(self, *reserved: str) -> None:
        """`reserved` are the names that the rest of the program defines."""
        self._imports, self._definitions = {"import numpy as np"}, list[str]()
        self._taken, self._names = {"np", *reserved}, dict[int, tuple[str, Any]]()
        self._variables: dict[tuple[str, str], str] = {}
        self.unused_methods: set[str] = set()
        """The methods that are left out of the reference's classes."""

    def __str__(self) -> str:
        merged: dict[str, list[str]] = {}
        for line in sorted(self._imports, key=lambda line: ("numpy" in line, line)):
            head, _, name = line.partition(" import ")
            merged.setdefault(head, []).append(name)
        imports = [f"{head} import {', '.join(names)}" if any(names) else head for head, names in merged.items()]
        return "\n\n\n".join(["\n".join(imports), *self._definitions]) + "\n"

    def of(self, value: Any) -> str:
        """Raises UnwritableError if the value, or anything that it uses, has no source."""
        if isinstance(value, np.generic):
            return self.of(value.item())
        if isinstance(value, float) and not math.isfinite(value):
            return str(value).replace("inf", "np.inf").replace("nan", "np.nan")
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if type(value) in (tuple, list):
            items = ", ".join(map(self.of, value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{self.of(key)}: {self.of(item)}" for key, item in value.items()) + "}"
        if isinstance(value, partial):
            return self.call(partial, value.func, *value.args, **value.keywords)
        if inspect.ismethod(value):
            return f"{self.of(value.__self__)}.{value.__name__}"
        if is_dataclass(value) and not isinstance(value, type):
            return self._instance(value)
        return self._named(value)

    def call(self, function: Any, /, *positional: Any, **keywords: Any) -> str:
        given = [*map(self.of, positional), *(f"{name}={self.of(value)}" for name, value in keywords.items())]
        return f"{self.of(function)}({', '.join(given)})"

    def _array(self, array: Any) -> str:
        if array.size > 3 and (array == array.flat[0]).all():
            return f"np.full({array.shape}, {self.of(array.flat[0])})"
        return f"np.array({self.of(array.tolist())})"

    def _instance(self, value: Any) -> str:
        """A record with no methods, such as a theorem's constants, needs no class of its own."""
        public = {name: getattr(value, name) for name in dir(value) if not name.startswith("_")}
        if callable(value) or any(map(inspect.ismethod, public.values())):
            return self.call(
                type(value), **{each.name: getattr(value, each.name) for each in fields(value) if each.init}
            )
        self._imports.add("from types import SimpleNamespace")
        return f"SimpleNamespace({', '.join(f'{name}={self.of(each)}' for name, each in public.items())})"

    def _named(self, value: Any) -> str:
        """The expression for a module, a function or a class."""
        if id(value) in self._names:
            return self._names[id(value)][0]
        if value is np:
            return "np"
        if not isinstance(name := getattr(value, "__name__", None), str):
            raise UnwritableError(f"a {type(value).__name__} cannot be written as source")
        if vars(np).get(name) is value or getattr(builtins, name, None) is value:
            return f"np.{name}" if vars(np).get(name) is value else name
        if isinstance(value, ModuleType) and _is_installed(name):
            self._imports.add(f"import {name}")
            return name
        if _is_installed(home := getattr(value, "__module__", "")) and getattr(sys.modules[home], name, None) is value:
            own = self._claim(name, value)
            self._imports.add(f"from {home} import {name}" + f" as {own}" * (own != name))
            return own
        if text := next((text for own, text in _IN_NUMPY.items() if own is value), None):
            return self._copied(value, ast.parse(text).body[0], {"np": np, "norm": primitives.norm})
        if hasattr(value, "__wrapped__") and (hasattr(value, "dispatch") or hasattr(value, "__tailproof__")):
            return self._named(value.__wrapped__)  # neither singledispatch nor `implements` changes a result
        return self._copied(value, _definition(value), _names_seen_by(value))

    def _claim(self, wanted: str, value: Any) -> str:
        """Name a function or a class. The value is kept, so that no other object gets its id."""
        self._names[id(value)] = self._unused(wanted), value
        return self._names[id(value)][0]

    def _unused(self, wanted: str) -> str:
        stem = wanted.lstrip("_") or "value"
        numbered = (stem + f"_{number}" * (number > 1) for number in count(1))
        name = next(each for each in numbered if each not in self._taken and not hasattr(builtins, each))
        self._taken.add(name)
        return name

    def _copied(self, value: Any, node: Any, known: Mapping[str, Any]) -> str:
        if isinstance(node, ast.ClassDef) and value.__module__.startswith("tailproof_reference"):
            node.body = [each for each in node.body if getattr(each, "name", "") not in self.unused_methods]
        node = _Bare().visit(node)
        if not isinstance(node, ast.ClassDef):  # the defaults come back below, as the values that they had
            node.decorator_list, node.args.defaults = [], []
            node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
        used = [name for name in _free_names(node) if name in known]
        if not isinstance(node, ast.Lambda):
            node.name = self._claim(node.name, value)
        numbers = {name for name in used if isinstance(node, ast.Lambda) and _is_positive(known[name])}
        written = {name: self.of(known[name]) if name in numbers else self.variable(name, known[name]) for name in used}
        node = _Substituting(written).visit(node)
        if not isinstance(node, ast.ClassDef):
            by_keyword = getattr(value, "__kwdefaults__", None) or {}
            node.args.defaults = [ast.Name(self.of(each)) for each in getattr(value, "__defaults__", None) or ()]
            node.args.kw_defaults = [
                ast.Name(self.of(by_keyword[each.arg])) if each.arg in by_keyword else None
                for each in node.args.kwonlyargs
            ]
        if isinstance(node, ast.Lambda):
            return ast.unparse(node)
        self._definitions.append(ast.unparse(node))
        return str(node.name)

    def variable(self, name: str, value: Any) -> str:
        """A name for a value that a function uses."""
        expression = self.of(value)
        if all(word.isidentifier() for word in expression.split(".")):
            return expression
        if (name, expression) not in self._variables:
            self._variables[name, expression] = own = self._unused(name)
            self._definitions.append(f"{own} = {expression}")
        return self._variables[name, expression]


class _Bare(ast.NodeTransformer):
    """Removes annotations and docstrings, which would only lengthen the program."""

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        node.body = [each for each in node.body if not isinstance(each, ast.AnnAssign) or each.value]
        self.generic_visit(node)
        node.body = [
            ast.copy_location(ast.Assign([each.target], each.value), each)
            if isinstance(each, ast.AnnAssign) and each.value
            else each
            for each in node.body
        ] or [ast.Pass()]
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """A dataclass needs an annotation to see a field."""
        node.annotation = ast.Name("object")
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)


class _Substituting(ast.NodeTransformer):
    def __init__(self, expressions: Mapping[str, str]) -> None:
        self._expressions = expressions

    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name(self._expressions.get(node.id, node.id))


def _is_positive(value: Any) -> bool:
    """Such a number can stand in a formula without brackets."""
    return isinstance(value, float) and value > 0


def _is_installed(module: str) -> bool:
    """Whether a module is part of Python, or of an installed package that is not tailproof."""
    top = module.partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top in sys.stdlib_module_names or ("-packages" in file and not top.startswith("tailproof"))


def _functions(value: Any) -> list[Any]:
    """The function itself, or the methods that are written in the body of a class."""
    members = [getattr(each, "fget", each) for each in vars(value).values()] if inspect.isclass(value) else [value]
    return [each for each in members if inspect.isfunction(each) and linecache.getlines(each.__code__.co_filename)]


def _definition(value: Any) -> ast.AST:
    """The syntax tree of a function or a class. A notebook's cell is in `linecache`, as a file is."""
    code = next((each.__code__ for each in _functions(value)), None)
    if inspect.isclass(value) and (code is None or code.co_filename == dataclasses.__file__):  # only fields
        with suppress(OSError, TypeError):
            return ast.parse(dedent(inspect.getsource(value))).body[0]
    if code is None:
        raise UnwritableError(f"the source of {value.__name__} is not available")
    name, line = value.__name__ if inspect.isclass(value) else code.co_name, code.co_firstlineno
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except SyntaxError:
        raise UnwritableError(f"the source of {name} is not plain Python") from None
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == name
        and min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) <= line <= (node.end_lineno or 0)
        and (not isinstance(node, ast.Lambda) or _is_compiled_from(code, node))
    ]
    if not found:
        raise UnwritableError(f"the source of {name} is not available")
    return found[-1]  # the innermost


def _is_compiled_from(code: CodeType, node: ast.Lambda) -> bool:
    """Several lambdas may share a line, so the columns of the instructions tell them apart."""
    body = node.body
    spans = [(first, start, last, end) for first, last, start, end in code.co_positions() if start or end]
    return all(
        (body.lineno, body.col_offset) <= span[:2] and span[2:] <= (body.end_lineno, body.end_col_offset)
        for span in spans
    )


def _names_seen_by(value: Any) -> dict[str, Any]:
    known = dict(vars(sys.modules.get(value.__module__, builtins))) if inspect.isclass(value) else {}
    for function in _functions(value):
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        known |= function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    return known


def _free_names(node: ast.AST) -> list[str]:
    """The names that a definition reads, and does not set for itself."""
    try:
        scopes = [symtable.symtable(ast.unparse(node), "", "exec")]
    except SyntaxError:
        raise UnwritableError("a function changes a variable of the function around it") from None
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [each for scope in scopes for each in scope.get_symbols()]
    return [*dict.fromkeys(each.get_name() for each in symbols if each.is_global() and each.is_referenced())]
