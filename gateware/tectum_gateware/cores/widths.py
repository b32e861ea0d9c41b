"""Spells out what Yosys's Verilog leaves to the language's rules, so that a linter is silent.

Amaranth has settled every width, and then shortens the operands for the eye. Yosys writes one
operator to a line. So each line can be put back to full width by itself, with no waiver.
"""

import operator
import re

_MODULE = re.compile(r"^module .*?^endmodule", re.MULTILINE | re.DOTALL)
_NAME = r"\\\S+ |[A-Za-z_][\w$]*"
_DECLARATION = re.compile(
    rf"^  (?:wire|reg) (?:signed )?(?:\[(-?\d+):0\] )?({_NAME})", re.MULTILINE
)
_NUMBER = re.compile(r"(\d+)'([hd])([0-9a-f]+)")
# A number, or a name with the bits that are picked from it.
_PART = re.compile(rf"{_NUMBER.pattern}|({_NAME})(?:\[(\d+)(?::(\d+))?\])?")
_PLAIN = rf"\{{ [^{{}}]* \}}|{_NUMBER.pattern.replace('(', '(?:')}|(?:{_NAME})(?:\[[\d:]+\])?"
_OPERAND = rf"\$signed\((?:{_PLAIN})\)|{_PLAIN}"
_ASSIGNMENT = re.compile(
    rf"^  assign (?P<result>{_OPERAND}) = (?:(?P<left>{_OPERAND}) )?"
    rf"(?P<sign>[-+!<>]|[=!<>]=|<<|>>>?) (?P<right>{_OPERAND});$",
    re.MULTILINE,
)
_CASE = re.compile(r"^( +)casez .*\n(?:\1 .*\n)*(?=\1endcase)", re.MULTILINE)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def explicit(verilog: str) -> str:
    """The same logic, in which the operands of a sum or a comparison are as wide as it is."""
    return _MODULE.sub(lambda module: _Module(module[0]).rewritten(), verilog)


class _Module:
    def __init__(self, text: str) -> None:
        self._text = text
        self._widths = {name: int(top or 0) + 1 for top, name in _DECLARATION.findall(text)}

    def rewritten(self) -> str:
        text = _with_defaults(_ASSIGNMENT.sub(self._assignment, self._text))
        # A signal of no bits is declared as [-1:0], which Verilog takes for two. None is read.
        return re.sub(r"^  wire \[-1:0\] .*\n", "", text, flags=re.MULTILINE)

    def _assignment(self, line: re.Match[str]) -> str:
        result, left, sign, right = line.group("result", "left", "sign", "right")
        width, declaration = self._width(result), ""
        if sign == "!":
            value = f"~| {right}"
        elif not left:
            value = f"{sign} {self._widened(right, width)}"
        elif sign in ("+", "-"):
            value = f"{self._widened(left, width)} {sign} {self._widened(right, width)}"
        elif sign in ("<<", ">>", ">>>"):
            value = f"{self._widened(left, width)} {sign} {right}"
            if self._width(left) > width:
                whole = f"shifted_{line.start()}"
                declaration = f"  wire [{self._width(left) - 1}:0] {whole} = {value};\n"
                value = f"{whole}[{width - 1}:0]"
        else:
            value = self._comparison(left, sign, right)
        return f"{declaration}  assign {result} = {value};"

    def _comparison(self, left: str, sign: str, right: str) -> str:
        """One that the widths alone decide, such as `x >= 0`, becomes its answer."""
        if sign in _ORDERS and not left.startswith("$signed"):
            (least, most), others = self._bounds(left), self._bounds(right)
            answers = {_ORDERS[sign](least, others[1]), _ORDERS[sign](most, others[0])}
            if len(answers) == 1:
                return f"1'h{answers.pop():d}"
        width = max(self._width(left), self._width(right))
        return f"{self._widened(left, width)} {sign} {self._widened(right, width)}"

    def _bounds(self, operand: str) -> tuple[int, int]:
        if number := _NUMBER.fullmatch(operand):
            return _value(number), _value(number)
        return 0, (1 << self._width(operand)) - 1

    def _widened(self, operand: str, width: int) -> str:
        more, bits = width - self._width(operand), _unsigned(operand)
        if more <= 0:
            return operand
        first = next(_PART.finditer(bits))
        if bits == operand:
            is_number = _NUMBER.fullmatch(bits)
            return f"{width}'h{_value(first):x}" if is_number else f"{{ {more}'h0, {bits} }}"
        return f"$signed({{ {{{more}{{{self._top_bit(first)}}}}}, {bits} }})"

    def _top_bit(self, part: re.Match[str]) -> str:
        number_bits, _, _, name, high, _ = part.groups()
        if number_bits:
            return f"1'h{_value(part) >> int(number_bits) - 1}"
        return name if self._widths[name] == 1 else f"{name}[{high or self._widths[name] - 1}]"

    def _width(self, operand: str) -> int:
        width = 0
        for number_bits, _, _, name, high, low in _PART.findall(_unsigned(operand)):
            if high:
                width += int(high) - int(low or high) + 1
            else:
                width += int(number_bits or self._widths[name])
        return width


def _unsigned(operand: str) -> str:
    return operand[len("$signed(") : -1] if operand.startswith("$signed(") else operand


def _value(number: re.Match[str]) -> int:
    return int(number[3], 16 if number[2] == "h" else 10)


def _with_defaults(text: str) -> str:
    """Amaranth assigns each signal before a `case`, so the values that it leaves out do nothing."""

    def completed(case: re.Match[str]) -> str:
        head, _, arms = case[0].partition("\n")
        default = f"{case[1]}  default:"
        rest = "" if f"\n{default}" in case[0] else f"{default} ;\n"
        return f"{head}\n{_with_defaults(arms)}{rest}"

    return _CASE.sub(completed, text)
