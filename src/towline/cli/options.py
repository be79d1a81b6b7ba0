"""Parameters that several commands take."""

from typing import Annotated

from cyclopts import Parameter

SLOTS = 4

Repeated = Parameter(negative="", show_default=False)
Switch = Annotated[bool, Parameter(negative="", show_default=False)]
Words = Annotated[tuple[str, ...], Repeated]
AsJson = Annotated[Switch, Parameter(name="--json", help="Print JSON.")]
Key = Annotated[str, Parameter(help="owner/repo#12, an issue's or a pull request's URL, or a number.")]
Repo = Annotated[str | None, Parameter(help="Only this repository, as owner/name. Default: all of them.")]
