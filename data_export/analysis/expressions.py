"""Expressions over a table's columns. They are written as in Python, and never run as Python."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OF_ONE = {"abs": np.abs, "log": np.log, "sqrt": np.sqrt}
_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}
_CONSTANTS = {"true": True, "false": False, "None": None}  # TOML's spellings, beside Python's
_ALLOWED = (
    "An expression can have columns, numbers, quoted text, + - * / // % **, comparisons, and, or, not, "
    "A if B else C, abs, log, sqrt, min and max."
)


def _parse(text: str) -> ast.expr:
    try:
        return ast.parse(f"({text.strip()}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = "Write == to compare." if " = " in text else _ALLOWED
        raise ValueError(f'"{text}" cannot be read. {hint}') from None


def names(text: str) -> list[str]:
    """The columns that it uses, from left to right."""
    nodes = list(ast.walk(_parse(text)))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    used = [node for node in nodes if isinstance(node, ast.Name) and node not in functions]
    used.sort(key=lambda node: (node.lineno, node.col_offset))
    return list(dict.fromkeys(node.id for node in used if node.id not in _CONSTANTS))


def evaluate(text: str, table: pd.DataFrame) -> pd.Series:
    """A number for each row, with 1 for true. It is missing where a column is, or where it is undefined.

    Raises ValueError for what is not allowed, and for arithmetic on text.
    """
    try:
        with np.errstate(all="ignore"):
            return _Reader(table, table.index).number(_parse(text))
    except RecursionError:
        raise ValueError(f'"{text}" cannot be read: it is nested too deeply.') from None


class _Reader:
    def __init__(self, columns: Mapping[str, pd.Series], index: pd.Index) -> None:
        self._columns, self._index = columns, index

    def number(self, node: ast.expr) -> pd.Series:
        value = self._value(node)
        if _is_text(value):
            example = f"{ast.unparse(node)} == 'yes'"
            raise ValueError(
                f"{ast.unparse(node)} is text, and a number is needed. Compare it, as in {example}."
            )
        return value

    def _truth(self, node: ast.expr) -> pd.Series:
        return self.number(node).astype("Float64") != 0

    def _value(self, node: ast.expr) -> pd.Series:
        """Text, or finite floats."""
        value = self._read(node)
        if _is_text(value):
            return value
        numbers = value.astype("Float64").astype(float)
        return numbers.where(np.isfinite(numbers))

    def _constant(self, value: object) -> pd.Series:
        return pd.Series(value, self._index, "string" if isinstance(value, str) else float)

    def _read(self, node: ast.expr) -> pd.Series:
        match node:
            case ast.Name(id=name):
                return self._constant(_CONSTANTS[name]) if name in _CONSTANTS else self._columns[name]
            case ast.Constant(value=str() | None) | ast.Constant(value=int() | float()) if _fits(node.value):
                return self._constant(node.value)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                a, b = self.number(left), self.number(right)
                return _ARITHMETIC[type(op)](a, b).where(a.notna() & b.notna())
            case ast.UnaryOp(ast.USub(), operand):
                return -self.number(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return ~self._truth(operand)
            case ast.BoolOp(op, values):
                return reduce(
                    operator.and_ if isinstance(op, ast.And) else operator.or_, map(self._truth, values)
                )
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                return reduce(operator.and_, map(self._compare, [left, *others], ops, others))
            case ast.IfExp(test, body, orelse):
                truth = self.number(test)
                return self.number(body).where(truth != 0, self.number(orelse)).where(truth.notna())
            case ast.Call(ast.Name(id=name), [argument], []) if name in _OF_ONE:
                return _OF_ONE[name](self.number(argument))
            case ast.Call(ast.Name(id=name), [_, _, *_] as arguments, []) if name in _OF_SEVERAL:
                return reduce(_OF_SEVERAL[name], map(self.number, arguments))
        raise ValueError(f"{ast.unparse(node)} is not allowed. {_ALLOWED}")

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> pd.Series:
        a, b = self._value(left), self._value(right)
        if _is_text(a) != _is_text(b):
            raise ValueError(
                f"{ast.unparse(left)} and {ast.unparse(right)} are not both text or both numbers."
            )
        if not _is_text(a):  # so that 0.1 * 3 equals 0.3
            a, b = a.round(9).astype("Float64"), b.round(9).astype("Float64")
        return _COMPARISONS[type(op)](a, b)


def _fits(value: object) -> bool:
    return not isinstance(value, int) or value < 10**18


def _is_text(values: pd.Series) -> bool:
    return isinstance(values.dtype, pd.StringDtype)
