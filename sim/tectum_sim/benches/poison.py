"""Verilog in which a RAM returns X for a word that is being written, as real ones may."""

import re

# A memory that says that nothing depends on such a read, down to the end of its ports.
_MEMORY = re.compile(
    r"\(\* no_rw_check = 1 \*\)\n(?:  \(\* [^\n]*\n)*"
    r"  reg .*? (?P<name>\S+ ?) \[\d+:0\];\n.*?(?=^  assign )",
    re.MULTILINE | re.DOTALL,
)


def poisoned(verilog: str) -> tuple[str, int]:
    """Also gives the number of read ports that it has changed."""
    ports = 0

    def poison(memory: re.Match[str]) -> str:
        nonlocal ports
        name = re.escape(memory["name"])
        writes = re.findall(rf"if \((.*)\)\n +{name}\[(.*?)\](?:\[\d+:\d+\])? <= ", memory[0])

        def read(port: re.Match[str]) -> str:
            collides = " || ".join(f"({en}) && {at} == {port[1]}" for en, at in writes)
            return f" <= ({collides}) ? 'bx : {memory['name']}[{port[1]}];"

        text, count = (
            re.subn(rf" <= {name}\[(.*)\];", read, memory[0]) if writes else (memory[0], 0)
        )
        ports += count
        return text

    return _MEMORY.sub(poison, verilog), ports
