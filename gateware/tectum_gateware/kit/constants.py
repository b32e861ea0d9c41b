"""A core's registers, word layouts and sizes as named numbers, for C, SystemVerilog and Verilog."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tectum.hardware.layout import Layout
from tectum.hardware.registers import core_registers
from tectum_gateware.cores.standalone import LAYOUTS

PREFIX = "TECTUM_"


class Constant(NamedTuple):
    name: str
    value: int
    about: str = ""
    is_hex: bool = False


Groups = Mapping[str, Sequence[Constant]]


def constants(manifest: Mapping[str, Any], timing: Sequence[Constant]) -> Groups:
    """By the comment that heads each group."""
    registers = core_registers(manifest["engine"], manifest["shape"], manifest["capacity"])
    groups = {
        "Byte offsets on s_axi. A register of over 32 bits has two words, the low one first": [
            Constant(f"reg_{r.name}", r.address, f"{r.access}, {r.bits} bits. {r.about}", True)
            for r in registers
        ],
        "What the first three registers hold": [
            Constant(name, value, is_hex=True) for name, value in manifest["expected"].items()
        ],
        "Timing, in clocks": list(timing),
    }
    for name, (title, layout) in LAYOUTS[manifest["engine"]].items():
        groups[title] = [
            Constant(f"{name}_{field}_{what}", value)
            for field, place in layout.describe().items()
            for what, value in zip(("lsb", "bits"), place, strict=True)
        ]
    if "fates" in manifest:
        groups["A result's fate"] = [Constant(f"fate_{k}", v) for k, v in manifest["fates"].items()]
        groups["A report"] = [Constant("report_words", len(manifest["layouts"]["report"]))]
    if "memory" in manifest:
        groups["The memory, in bytes from `work_address`"] = list(_memory(manifest))
    groups["The model"] = [Constant("classes", len(manifest["classes"]))]
    return groups


def _memory(manifest: Mapping[str, Any]) -> Iterator[Constant]:
    plan, words = dict(manifest["memory"]), manifest["rom_words"]
    # The rings belong to a board's link, and not to the core.
    plan["total_bytes"] -= plan.get("ring_bytes", 0)
    yield Constant("program_words", words["program"], "Of 64 bits, at offset 0")
    yield Constant("weight_words", words["weights"], "Straight after the program")
    for name, about in (
        ("alignment", "Of all three addresses"),
        ("total_bytes", "With the scratch space, and the chips and results of the largest job"),
        ("max_chips", "In one job"),
        ("input_offset", "A place for the chips"),
        ("chip_bytes", "From one chip to the next"),
        ("pixel_bytes", "From one pixel to the next. Its int8 channels come first"),
        ("output_offset", "A place for the results"),
        ("result_bytes", "From one chip's results to the next's"),
        ("outputs", "Values in all the result maps of a chip"),
        ("slots", "Frames whose results the memory holds. A frame is this network's chip"),
        ("slot_bytes", "From one frame's results to the next's"),
    ):
        if name in plan:
            yield Constant(name, plan[name], about)
    for side, size in zip(("height", "width", "channels"), plan["input_shape"], strict=True):
        yield Constant(f"chip_{side}", size)
    for number, result in enumerate(plan["results"]):
        for name, value in result_map(result).items():
            yield Constant(f"map{number}_{name}", value)


def result_map(result: Mapping[str, Any]) -> dict[str, int]:
    """One of the manifest's `results`, in the order of the header's `struct tectum_map`."""
    return {
        "offset": result["offset"],
        **dict(zip(("height", "width", "channels"), result["shape"], strict=True)),
        "pixel_bytes": result["pixel_bytes"],
        "value_bytes": int(result["type"][-1]),
    }


def as_c(groups: Groups) -> str:
    return _lines(groups, "", "#define {} {}", "{:#x}u")


def as_verilog(groups: Groups) -> str:
    """They have no size, so that they suit a port of any width. SystemVerilog takes them too."""
    return _lines(groups, "  ", "localparam {} = {};", "'h{:x}")


def _lines(groups: Groups, indent: str, form: str, hex_form: str) -> str:
    lines = []
    for title, group in groups.items():
        lines += ["", f"{indent}// {title}"]
        for name, value, about, is_hex in group:
            line = form.format(PREFIX + name.upper(), hex_form.format(value) if is_hex else value)
            lines.append(f"{indent}{line}  // {about}".rstrip(" /"))
    return "\n".join(lines[1:])


def packed_struct(name: str, layout: Layout) -> str:
    fields = reversed(layout.widths.items())
    members = "".join(f"    logic [{width - 1}:0] {field};\n" for field, width in fields)
    return f"  typedef struct packed {{\n{members}  }} tectum_{name}_t;\n"


def c_string(text: str) -> str:
    """Octal escapes keep any name text, even one with a quote or a trigraph."""
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(plain)}"'
