"""Makes the labels that Towline reads and sets."""

from collections.abc import Callable
from pathlib import Path
from tomllib import loads

from towline.forge import Forges
from towline.forge.protocol import LabelStyle
from towline.settings.model import Settings

AREA_COLOUR = "c5def5"


def wanted(settings: Settings) -> list[LabelStyle]:
    styles = loads(Path(__file__).with_name("labels.toml").read_text(encoding="utf-8"))
    areas = dict.fromkeys(area.removeprefix("area/") for area in settings.triage.areas)
    return [
        *(LabelStyle(name, *style) for name, style in styles.items()),
        *(LabelStyle(f"area/{area}", AREA_COLOUR, f"Concerns {area}") for area in areas),
    ]


def _looks(label: LabelStyle) -> tuple[str, str]:
    return label.colour.removeprefix("#").lower(), label.description


async def sync(settings: Settings, say: Callable[[str], None], *, dry_run: bool, update: bool) -> None:
    async with Forges() as forges:
        forge = forges.open(settings)
        present = {label.name.lower(): label for label in await forge.labels()}
        missing = [label for label in wanted(settings) if label.name not in present]
        found = [label for label in wanted(settings) if label.name in present]
        differing = [label for label in found if _looks(label) != _looks(present[label.name])]
        updated = differing if update else []
        for label in [*missing, *updated]:
            verb = "update" if label.name in present else "create"
            if not dry_run:
                await forge.save_label(label, exists=label.name in present)
            say(f"would {verb} {label.name}" if dry_run else f"{verb}d {label.name}")
    counts = "{} to create, {} to update, {} to leave" if dry_run else "{} created, {} updated, {} left as they are"
    say(f"{settings.repo}: {counts.format(len(missing), len(updated), len(found) - len(updated))}.")
    if differing and not update:
        say(f"--update would also reset the colour and description of {', '.join(each.name for each in differing)}.")
