"""The `list` command."""


def command() -> None:
    """Show the bundled scenarios, by group, and the bundled policies."""
    from rich.console import Console
    from rich.table import Column, Table

    from attention_env.common.bundled import catalogue

    sections = catalogue()
    width = max(len(name) for entries in sections.values() for name in entries)
    console = Console(markup=False, highlight=False, emoji=False)
    for heading, entries in sections.items():
        table = Table(Column(style="cyan", width=width, no_wrap=True), Column(), box=None, show_header=False)
        for name, description in entries.items():
            table.add_row(name, description)
        console.print(heading, style="bold")
        console.print(table, "")
    console.print("Your own work too: scenario files, recorded trajectories, and policy files or module:name.")
