"""The options that say where the points are in a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sdpca.cli.options import gathers

if TYPE_CHECKING:
    from sdpca.io import ReadOptions


@dataclass(frozen=True, kw_only=True)
class Layout:
    ignore: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Columns to leave out, by name or number from 1.")
    ] = None
    array: Annotated[
        str | None, Option(metavar="NAME", help="The array to read from .npz, .mat, .h5ad or .parquet.")
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a table starts with column names.")
    ] = None
    transpose: Annotated[
        bool | None,
        Option("--transpose/--no-transpose", help="Whether each column is a point, not each row."),
    ] = None
    booleans: Annotated[
        bool | None,
        Option("--booleans/--no-booleans", help="Whether columns of true and false are coordinates."),
    ] = None

    @property
    def read_options(self) -> "ReadOptions":
        from sdpca.io import ReadOptions

        return ReadOptions(
            array=self.array,
            ignore=tuple(self.ignore or ()),
            header=self.header,
            transpose=self.transpose,
            booleans=self.booleans,
        )


takes_layout = gathers("layout", Layout)
