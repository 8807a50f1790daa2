"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_REPORTS_HELP = "Files or directories: tables, HL7, NAACCR XML, FHIR JSON or documents."

Reports = Annotated[list[Path], Argument(metavar="REPORTS...", help=_REPORTS_HELP)]
OptionalReports = Annotated[list[Path] | None, Argument(metavar="[REPORTS]...", help=_REPORTS_HELP)]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `skpath train` wrote.")]
Codes = Annotated[
    list[Path],
    Argument(metavar="CODES...", help="Files that `skpath code` wrote, or directories of them."),
]
Reviewed = Annotated[
    list[Path] | None,
    Option(metavar="EXPORT", help="A review page's export, or a directory of them. Repeatable."),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="THEIRS=OURS",
        help='Rename a column, as in "Final diagnosis=text". Repeatable; text columns are joined.',
    ),
]
DateFormat = Annotated[
    str | None, Option(metavar="FORMAT", help="The format of dates, such as %d/%m/%Y.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The reports' character encoding, such as cp1250.")
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="Where networks run: auto, cpu, cuda or cuda:N.")
]
TargetOverride = Annotated[
    float | None, Option(metavar="FRACTION", help="Override the model's target accuracy.")
]
Seed = Annotated[
    int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
]
