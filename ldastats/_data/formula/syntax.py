"""From a formula's text to a tree as it was written, and from such a tree to a term's name.

Operators have R's precedence. Python's `%`, `//`, `**` and `~` have Python's.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

from ldastats._data.formula import tree
from ldastats._data.formula.tree import Call, Column, Constant, Name, Node, Subtracted
from ldastats.exceptions import InputError

Precedence = Mapping[str, int]

_COMPARISON = 5
_SIGN = 10
_POWER = 11
_ATOM = 12
_MOST_NESTED_SUMS = 20
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
R_PRECEDENCE: Precedence = {
    "|": 2,
    "&": 3,
    **dict.fromkeys(COMPARISONS, _COMPARISON),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/", "%", "//", tree.MATRIX_PRODUCT), 7),
    **dict.fromkeys(("%%", "%/%", "%in%"), 8),
    ":": 9,
    "**": _POWER,
}
# Version 1 files hold Python's text, in which a comparison binds more loosely than `&` and `|`.
PYTHON_PRECEDENCE: Precedence = {**R_PRECEDENCE, **dict.fromkeys(COMPARISONS, 1)}
_PREFIXES = {"!": 4, "-": _SIGN, "+": _SIGN, "~": _SIGN}

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
      | `(?P<quoted>[^`]*)`
      | (?P<number>0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?
      | (?:(?:base|stats|splines)::)?(?P<name>(?:[^\W\d]|\.)[\w.]*)
      | (?P<symbol>%in%|%/%|%%|\*\*|//|[=!<>]=|[-+*/%^@:~!&|<>=,()\[\]{}])
      | (?P<end>\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


@dataclass(frozen=True)
class _Token:
    kind: str
    text: str


def unreadable(text: str, reason: str) -> InputError:
    """The error for a formula whose syntax is wrong."""
    shown = text if len(text) <= 200 else f"{text[:200]}..."
    return InputError(
        f"The formula {shown!r} cannot be read: {reason}.",
        "Correct it. Put a name that has spaces or symbols in `backticks`.",
    )


def read_formula(text: str) -> tuple[Node, Node]:
    """The two sides of `y ~ x`."""
    reader = _Reader(text, R_PRECEDENCE)
    if not reader.has_two_sides():
        raise InputError(
            f"The formula {text!r} needs a response and predictors.", "Write 'y ~ x1 + x2'."
        )
    response = reader.whole_expression()
    reader.expect("~")
    predictors = reader.whole_expression()
    reader.expect("")
    return response, predictors


def read_expression(text: str, precedence: Precedence = R_PRECEDENCE) -> Node:
    """One expression, such as `log(x) + 1`."""
    reader = _Reader(text, precedence)
    node = reader.whole_expression()
    reader.expect("")
    return node


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    position = 0
    while not tokens or tokens[-1].kind != "end":
        match = _TOKEN.match(text, position)
        if match is None or match.lastgroup is None:
            raise unreadable(text, f"{text[position:].strip()[:1]!r} is out of place")
        word = match[match.lastgroup]
        is_power = match.lastgroup == "symbol" and word == "^"
        tokens.append(_Token(match.lastgroup, "**" if is_power else word))
        position = match.end()
    return tokens


def _unescaped(match: re.Match[str]) -> str:
    escape = match[1]
    if len(escape) > 1:
        return chr(min(int(escape[1:], 16), 0x10FFFF))
    return _ESCAPED.get(escape, match[0])


def _number(word: str) -> float:
    """A whole number stays one, so that a term's name shows it as it was written."""
    word = word.replace("_", "")
    if word[:2] in ("0x", "0X"):
        return int(word, 16) if len(word) < 200 else float("inf")
    return int(word) if word.isdecimal() and len(word) < 200 else float(word)


class _Reader:
    """Reads expressions by precedence climbing."""

    def __init__(self, text: str, precedence: Precedence) -> None:
        self.text = text
        self.precedence = precedence
        self.tokens = _tokens(text)
        self.position = 0
        self.depth = 0

    def has_two_sides(self) -> bool:
        tilde = _Token("symbol", "~")
        return tilde in self.tokens[1:-2] and self.tokens[0] != tilde

    def whole_expression(self) -> Node:
        node = self.expression()
        if tree.depth_of(node) > tree.MAX_DEPTH:
            self.fail("it is nested too deeply")
        return node

    def fail(self, reason: str) -> NoReturn:
        raise unreadable(self.text, reason)

    def fail_here(self) -> NoReturn:
        token = self.tokens[self.position]
        self.fail("it ends too soon" if token.kind == "end" else f"{token.text!r} is out of place")

    def symbol(self) -> str | None:
        """The next token if it is a symbol, or "" at the end."""
        token = self.tokens[self.position]
        return token.text if token.kind in ("symbol", "end") else None

    def accept(self, symbol: str) -> bool:
        if self.symbol() != symbol:
            return False
        self.position += 1
        return True

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.fail_here()

    def expression(self, floor: int = 0, stop: str = "") -> Node:
        """Operands joined by operators that bind more tightly than `floor`, up to any `stop`."""
        self.depth += 1
        if self.depth > tree.MAX_DEPTH:
            self.fail("it is nested too deeply")
        node = self.operand(stop)
        last_level = None
        nested = 0
        while True:
            operator = self.symbol() or ""
            level = self.precedence.get(operator, 0)
            if level <= floor or operator == stop:
                break
            nested += 1
            if nested > _MOST_NESTED_SUMS and operator in ("+", "-"):
                node = self.rest_of_sum(node, stop)
                continue
            operands = [node]
            while self.accept(operator):
                # A power groups from the right, and every other operator from the left.
                operands.append(self.expression(level - 1 if operator == "**" else level, stop))
            if operator in COMPARISONS and (len(operands) > 2 or last_level == level):
                self.fail("comparisons cannot be chained, so write a < x & x < b")
            node = Call(operator, tuple(operands))
            last_level = level
        self.depth -= 1
        return node

    def rest_of_sum(self, first: Node, stop: str) -> Node:
        """A long `a + b - c + ...` as one call, since each change of sign would nest it deeper."""
        operands = [first]
        while (operator := self.symbol()) in ("+", "-"):
            self.position += 1
            operand = self.expression(self.precedence["+"], stop)
            operands.append(operand if operator == "+" else Subtracted("-", (operand,)))
        return Call("+", tuple(operands))

    def operand(self, stop: str) -> Node:
        prefix = self.symbol()
        if prefix in _PREFIXES:
            self.position += 1
            return Call(prefix, (self.expression(_PREFIXES[prefix], stop),))
        node = self.atom()
        while True:
            token = self.tokens[self.position]
            if self.accept("("):
                node = self.call(node)
            elif self.accept("["):
                node = Call(tree.ITEM, (node, self.subscript()))
            elif token.kind == "name" and token.text.startswith(".") and token.text != ".":
                self.position += 1
                node = with_attributes(node, token.text[1:])
            else:
                return node

    def atom(self) -> Node:
        token = self.tokens[self.position]
        if token.kind in ("symbol", "end"):
            return self.bracketed()
        self.position += 1
        if token.kind == "text":
            return Constant(_ESCAPE.sub(_unescaped, token.text[1:-1]))
        if token.kind == "number":
            return Constant(_number(token.text))
        return Column(token.text) if token.kind == "quoted" else Name(token.text)

    def bracketed(self) -> Node:
        if self.accept("["):
            return Call(tree.LIST, self.items("]"))
        if self.accept("{"):
            return self.braces()
        self.expect("(")
        if self.accept(")"):
            return Call(tree.TUPLE)
        first = self.expression()
        if self.accept(","):
            return Call(tree.TUPLE, (first, *self.items(")")))
        self.expect(")")
        return first

    def items(self, closer: str) -> tuple[Node, ...]:
        items = []
        while not self.accept(closer):
            items.append(self.expression())
            if self.symbol() != closer:
                self.expect(",")
        return tuple(items)

    def braces(self) -> Node:
        """`{x + 1}`, which is like `I(x + 1)`, or Python's set or dictionary."""
        first = self.expression(stop=":")
        if self.accept("}"):
            return Call(tree.BRACES, (first,))
        if self.accept(","):
            return Call(tree.SET, (first, *self.items("}")))
        keys_and_values = [first]
        while True:
            self.expect(":")
            keys_and_values.append(self.expression())
            if self.symbol() != "}":
                self.expect(",")
            if self.accept("}"):
                return Call(tree.DICTIONARY, tuple(keys_and_values))
            keys_and_values.append(self.expression(stop=":"))

    def call(self, callee: Node) -> Node:
        arguments: list[Node] = []
        keywords = []
        while not self.accept(")"):
            token = self.tokens[self.position]
            if token.kind == "name" and self.tokens[self.position + 1] == _Token("symbol", "="):
                self.position += 2
                keywords.append((token.text, self.expression()))
            elif self.accept("**"):
                keywords.append((tree.UNPACKED_KEYWORDS, self.expression()))
            elif self.accept("*"):
                arguments.append(Call(tree.UNPACK, (self.expression(),)))
            else:
                arguments.append(self.expression())
            if self.symbol() != ")":
                self.expect(",")
        match callee, arguments, keywords:
            case Name("Q"), [Constant(str() as column)], []:  # patsy's way to quote a name
                return Column(column)
            case Name(name), _, _:
                return Call(name, tuple(arguments), tuple(keywords))
        return Call(tree.APPLY, (callee, *arguments), tuple(keywords))

    def subscript(self) -> Node:
        parts = [self.slice()]
        while self.accept(","):
            parts.append(self.slice())
        self.expect("]")
        return parts[0] if len(parts) == 1 else Call(tree.TUPLE, tuple(parts))

    def slice(self) -> Node:
        bounds: list[Node] = []
        while not bounds or self.accept(":"):
            is_open = self.symbol() in (":", ",", "]")
            bounds.append(Constant(None) if is_open else self.expression(stop=":"))
        return bounds[0] if len(bounds) == 1 else Call(tree.SLICE, tuple(bounds))


def with_attributes(owner: Node, dotted: str) -> Node:
    """`owner.a.b`, given "a.b"."""
    for attribute in dotted.split(".")[: tree.MAX_DEPTH]:
        owner = Call(tree.ATTRIBUTE, (owner, Constant(attribute)))
    return owner


def name_of(node: Node) -> str:
    """A variable's name: its text with uniform spaces, and only the brackets that it needs."""
    if isinstance(node, Call) and node.function == tree.BRACES:
        node = node.arguments[0]
    return _text(node)


def _level(node: Node) -> int:
    """How tightly the node's own operator binds."""
    if isinstance(node, Constant) and _text(node).startswith("-"):
        return _SIGN
    if not isinstance(node, Call):
        return _ATOM
    if len(node.arguments) == 1 and node.function in _PREFIXES:
        return _PREFIXES[node.function]
    return R_PRECEDENCE.get(node.function, _ATOM)


def _within(node: Node, least: int) -> str:
    return _text(node) if _level(node) >= least else f"({_text(node)})"


def _text(node: Node) -> str:
    if isinstance(node, Column | Name):
        return node.name
    if isinstance(node, Constant):
        return node.spelling or repr(node.value)
    if _level(node) < _ATOM:
        return _operation_text(node)
    keywords = [
        name + _text(value) if name == tree.UNPACKED_KEYWORDS else f"{name}={_text(value)}"
        for name, value in node.keywords
    ]
    match node.function, node.arguments:
        case tree.UNPACK, (items,):
            return f"*{_text(items)}"
        case tree.APPLY, (callee, *arguments):
            return f"{_within(callee, _ATOM)}({', '.join([*map(_text, arguments), *keywords])})"
        case tree.ATTRIBUTE, (owner, Constant(attribute)):
            return f"{_within(owner, _ATOM)}.{attribute}"
        case tree.ITEM, (owner, Call(tree.TUPLE, parts)):
            return f"{_within(owner, _ATOM)}[{', '.join(map(_text, parts))}]"
        case tree.ITEM, (owner, part):
            return f"{_within(owner, _ATOM)}[{_text(part)}]"
    words = [_text(argument) for argument in node.arguments]
    match node.function:
        case tree.SLICE:
            return ":".join("" if word == "None" else word for word in words)
        case tree.DICTIONARY:
            pairs = map(": ".join, zip(words[::2], words[1::2], strict=True))
            return f"{{{', '.join(pairs)}}}"
        case tree.SET | tree.BRACES:
            return f"{{{', '.join(words)}}}"
        case tree.LIST:
            return f"[{', '.join(words)}]"
        case tree.TUPLE:
            return f"({words[0]},)" if len(words) == 1 else f"({', '.join(words)})"
    return f"{node.function}({', '.join(words + keywords)})"


def _summand_text(node: Node, level: int) -> str:
    if isinstance(node, Subtracted):
        return f"- {_within(node.arguments[0], level + 1)}"
    return f"+ {_within(node, level + 1)}"


def _operation_text(node: Call) -> str:
    level = _level(node)
    first, *rest = node.arguments
    if not rest:
        return node.function + _within(first, level)
    if node.function == "**":
        return f"{_within(first, _ATOM)} ** {_within(rest[0], _POWER)}"
    if node.function == "+":
        return " ".join([_within(first, level), *(_summand_text(item, level) for item in rest)])
    if node.function in ("&", "|"):
        # A comparison keeps its brackets, so that the name reads alike in R and in Python.
        words = [
            _within(operand, _ATOM if _level(operand) == _COMPARISON else level + (position > 0))
            for position, operand in enumerate(node.arguments)
        ]
    else:
        words = [_within(first, level + (level == _COMPARISON))]
        words += [_within(operand, level + 1) for operand in rest]
    joint = ":" if node.function == ":" else f" {node.function} "
    return joint.join(words)
