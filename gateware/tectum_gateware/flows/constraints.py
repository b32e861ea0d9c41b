"""A board's pins and clocks, in each tool's language."""

from tectum.boards.pins import Pinout, bits


def xdc(pinout: Pinout, mhz: int) -> str:
    """In the part of XDC that nextpnr reads too."""
    lines = [f"create_clock -period {1000 / mhz:.4g} [get_nets {{clk}}]"]
    for name, site, pins in bits(pinout):
        properties = {"PACKAGE_PIN": site, "IOSTANDARD": pins.standard}
        properties |= {"PULLTYPE": "PULLUP"} if pins.pull_up else {}
        lines += [f"set_property {k} {v} [get_ports {{{name}}}]" for k, v in properties.items()]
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
