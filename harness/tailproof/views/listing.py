"""The text of `tailproof list`."""

from typing import Any

from rich.text import Text

from tailproof.views.tables import keywords


def inventory_text(entries: dict[str, list[dict[str, Any]]], *, definitions: bool = False) -> Text:
    lines = []
    for entry in entries["algorithms"]:
        lines.append(Text.assemble((entry["algorithm"], "bold"), f"  built in as {', '.join(entry['targets'])}"))
        if definitions and entry["definition"]:
            lines += [*(Text(f"  {line}".rstrip()) for line in entry["definition"].splitlines()), Text()]
        for heading in ("arguments", "schedules", "conventions"):
            lines.append(Text(f"  {heading}: {', '.join(entry[heading]) or 'none'}"))
        lines += _checks(entry["checks"])
    if entries["no_algorithm"]:
        lines.append(Text.assemble(("no algorithm", "bold"), "  a new method, or any optimizer without --as"))
        lines += _checks(entries["no_algorithm"])
    for entry in entries["experiments"]:
        lines.append(Text.assemble((f"reproduce {entry['experiment']}", "bold"), f"  {entry['title']}"))
        lines += [
            Text(f"  {heading}: {keywords(entry[heading])}") for heading in ("settings", "full") if entry[heading]
        ]
    return Text("\n").join(lines)


def _checks(checks: list[dict[str, Any]]) -> list[Text]:
    width = max(len(check["check"]) for check in checks)
    return [*(Text(f"    {c['check']:<{width}}  {c['profile']:<8}  {c['source']}") for c in checks), Text()]
