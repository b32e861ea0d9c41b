"""A board's pins and clocks, in each tool's language."""

from tectum.boards.pins import Pinout, bits

# A share of the period.
_JITTER = 0.03


def xdc(pinout: Pinout, mhz: float) -> str:
    """In the part of XDC that nextpnr reads too."""
    lines = [f"create_clock -period {1000 / mhz:.4g} [get_nets {{clk}}]"]
    for name, site, pins in bits(pinout):
        properties = {"PACKAGE_PIN": site, "IOSTANDARD": pins.standard}
        properties |= {"PULLTYPE": "PULLUP"} if pins.pull_up else {}
        lines += [f"set_property {k} {v} [get_ports {{{name}}}]" for k, v in properties.items()]
    return "\n".join([*lines, ""])


def vivado_xdc(pinout: Pinout, mhz: float) -> str:
    """What only Vivado reads. No pin has a clock: each input goes to a synchroniser."""
    lines = [f"set_input_jitter [all_clocks] {_JITTER * 1000 / mhz:.3f}"]
    for name, _, pins in bits(pinout):
        if not name.startswith("oscillator"):
            lines.append(
                f"set_false_path -{'to' if pins.output else 'from'} [get_ports {{{name}}}]"
            )
    return "\n".join([*lines, ""])


def ucf(pinout: Pinout, oscillator_mhz: int | None) -> str:
    """ISE derives the system's clock from the oscillator's, through the MMCM."""
    lines = []
    for name, site, pins in bits(pinout):
        properties = [f"LOC = {site}", f"IOSTANDARD = {pins.standard}"]
        properties += ["PULLUP"] * pins.pull_up + ["SLEW = FAST"] * pins.fast
        lines.append(f'NET "{name.replace("[", "<").replace("]", ">")}" {" | ".join(properties)};')
    for clock, mhz in ("oscillator_p", oscillator_mhz), ("phy_rx_clk", 125):
        lines.append(f'NET "{clock}" TNM_NET = "{clock}";')
        lines.append(f'TIMESPEC "TS_{clock}" = PERIOD "{clock}" {mhz} MHz HIGH 50%;')
    # The FIFO between the two clocks needs the bits of its pointers to arrive within a period.
    lines.append('NET "clk" TNM_NET = "system";')
    for start, end in ("phy_rx_clk", "system"), ("system", "phy_rx_clk"):
        lines.append(f'TIMESPEC "TS_from_{start}" = FROM "{start}" TO "{end}" 8 ns DATAPATHONLY;')
    # What a GMII PHY promises of its outputs.
    lines.append('OFFSET = IN 2.5 ns VALID 3 ns BEFORE "phy_rx_clk" RISING;')
    return "\n".join([*lines, ""])


def lpf(pinout: Pinout, oscillator_mhz: int | None) -> str:
    """nextpnr derives the system's clock from the oscillator's, through the PLL."""
    lines = [f'FREQUENCY PORT "oscillator" {oscillator_mhz} MHZ;']
    for name, site, pins in bits(pinout):
        pull = "UP" if pins.pull_up else "NONE"
        lines.append(f'LOCATE COMP "{name}" SITE "{site}";')
        lines.append(f'IOBUF PORT "{name}" IO_TYPE={pins.standard} PULLMODE={pull};')
    return "\n".join([*lines, ""])
