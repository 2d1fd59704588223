"""Okabe and Ito's colours, which colour-blind readers can tell apart, and quiet ones for maps."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DANGER, CAUTION = "#B2182B", "#E69F00"
MAPPED, ESTIMATED = "#D9D9D9", "#F3DFB9"  # buildings, by where their height comes from
INTRUDER = "#111111"
GROUND, WOODS, WATER, STREET = "#E6E3D8", "#7FA874", "#A5CBE6", "#FFFFFF"
WIRES, PAD = "#6B4C8A", "#333333"


def colour(index: int) -> str:
    """Return the colour of the UAV or series with this index, as "#RRGGBB"."""
    return COLOURS[index % len(COLOURS)]
