"""Hashing the cells of a grid on the map into a table of buckets."""

from uav_core.numeric.kernels import kernel


@kernel
def bucket_of(cell_x: int, cell_y: int, bucket_count: int) -> int:
    """Hash a cell into a table whose size is a power of two.

    Cells from south to north get buckets in a row, and so share cache lines.
    """
    return (((cell_x * 2654435761) >> 7) + cell_y) & (bucket_count - 1)


@kernel
def bucket_count(entries: int) -> int:
    """Return the table's size for so many entries: a power of two, at most half full."""
    buckets = 1
    while buckets < 2 * entries:
        buckets *= 2
    return buckets
