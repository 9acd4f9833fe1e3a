"""The `kgsql` command."""

import gc
import os
import signal
from typing import Any

import click

from kgsql import KgsqlError, __version__
from kgsql.progress import printable

from . import answers, data, review, rules, stages
from .demo import demo


class Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a whole process."""
        gc.set_threshold(200_000)  # Importing PyTorch makes a million objects, and no garbage.
        interrupts = []

        def interrupt(*_: object) -> None:
            interrupts.append(True)
            raise KeyboardInterrupt

        signal.signal(signal.SIGINT, interrupt)
        try:
            return super().__call__(*args, **kwargs)
        finally:
            # By now all is rolled back. Python would wait for the kernels' threads, and print
            # whatever error a library has made of the interrupt.
            if interrupts:
                os._exit(128 + signal.SIGINT)
            gc.freeze()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KgsqlError as error:
            raise click.ClickException(printable(str(error))) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, not of the alphabet."""
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[
        demo,
        stages.run,
        *(c for group in (data, rules, stages, answers, review) for c in group.COMMANDS),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="kgsql")
def main() -> None:
    """Find the facts that a knowledge graph is missing, with probabilities and reasons.

    Start with `kgsql demo`, or with `kgsql run facts.tsv`.
    """
