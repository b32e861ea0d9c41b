"""`--rename`, for the commands that read labels."""

from typing import Annotated

import typer

RenameOption = Annotated[
    list[str] | None,
    typer.Option(
        "--rename",
        metavar="OLD,...=NEW",
        help="Rename or merge classes, as in car,van=vehicle. No NEW leaves them out. Repeatable.",
    ),
]


def renames(assignments: list[str] | None) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for assignment in assignments or ():
        olds, equals, new = assignment.rpartition("=")
        if not equals:
            raise typer.BadParameter(f"--rename {assignment} needs a new name, as in car=vehicle.")
        mapping |= {old.strip(): new.strip() for old in olds.split(",")}
    return mapping
