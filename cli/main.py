"""The `kgsql` command."""

import errno
import gc
import io
import os
import signal
import sys
from typing import Any

import click

from kgsql import KgsqlError, __version__
from kgsql.progress import printable

from . import answers, cells, data, queries, review, rules, stages
from .demo import demo
from .settings import with_auto_flags


def _use_utf8_in_pipes() -> None:
    """Windows would use its code page, which lacks most names. A terminal keeps its own."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="replace", newline="\n")
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        sys.stdin.reconfigure(encoding="utf-8-sig", errors=sys.stdin.errors)


class Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as a whole process."""
        gc.set_threshold(200_000)  # Importing PyTorch makes a million objects, and no garbage.
        _use_utf8_in_pipes()
        interrupts = []

        def interrupt(*_: object) -> None:
            interrupts.append(True)
            raise KeyboardInterrupt

        signal.signal(signal.SIGINT, interrupt)
        try:
            # A quoted glob is one source, and a query may hold a `*`.
            return super().__call__(*args, windows_expand_args=False, **kwargs)
        finally:
            # By now all is rolled back. Python would wait for the kernels' threads, and print
            # whatever error a library has made of the interrupt.
            if interrupts:
                os._exit(128 + signal.SIGINT)
            gc.freeze()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, with_auto_flags(args))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = self._invoke_with_workers(ctx)
            sys.stdout.flush()
            return result
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            sys.stdout = io.StringIO()  # Or Python tries to write the rest again as it ends.
            raise click.ClickException(
                f"Cannot write {error.filename or 'the output'}: {error.strerror}. "
                "Make room on that disk, and try again."
            ) from None
        except KgsqlError as error:
            raise click.ClickException(printable(str(error))) from None

    def _invoke_with_workers(self, ctx: click.Context) -> Any:
        """Under `torchrun`, only rank 0 runs the command, and so opens the database."""
        invoke = super().invoke
        if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
            return invoke(ctx)
        from kgsql.learning.workers import with_workers

        return with_workers(lambda: invoke(ctx))

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, not of the alphabet."""
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[
        demo,
        stages.run,
        *(
            c
            for group in (data, cells, rules, stages, answers, queries, review)
            for c in group.COMMANDS
        ),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="kgsql")
def main() -> None:
    """Find the facts that a knowledge graph is missing, with probabilities and reasons.

    Start with `kgsql demo`, or with `kgsql run facts.tsv`.
    """
