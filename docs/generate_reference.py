"""Write commands.md from the commands' own help."""

from collections.abc import Iterator
from pathlib import Path

import click
from kgsql.cli.main import main

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

This page is generated from `--help`. Rows go to standard output; progress and warnings go to
standard error. Settings are stored in the database, and hold until they are changed. The
value `auto` brings any setting's default back, as in `--dim auto` or `--constants auto`. A command
that is refused stores none. `--preset paper` also resets `--model`, `--max-body` and `--constants`.

Each command is also a method of `kgsql.Workbench`, with the options as keywords. Those in groups
are `sources_list`, `sources_drop`, `add_rules`, `rules`, `show_rule`, `drop_rules` and
`export_rules`.

For completion, add `eval "$(_KGSQL_COMPLETE=bash_source kgsql)"` to your shell's start-up file,
with `zsh_source` for zsh. In fish, use `_KGSQL_COMPLETE=fish_source kgsql | source`.
"""


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name, command in group.commands.items():
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from sections(command, context)
        else:
            yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"


def reference() -> str:
    root = click.Context(main, info_name="kgsql", terminal_width=100, **main.context_settings)
    return "\n".join([INTRODUCTION, *sections(main, root)])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
