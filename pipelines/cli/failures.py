"""Failures that a user can mend, as a line or two and an exit status."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from diffcrnn.corpus.support.errors import InputError

INTERRUPTED = 130  # the status that typer gives Ctrl-C
REMEDIES = {
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG),
        "; free some space there or in TMPDIR, and run the same command again",
    ),
    **dict.fromkeys((errno.EACCES, errno.EROFS), "; change its permissions, or use another folder"),
}


@contextmanager
def failures_as_messages() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.stderr.writelines(f"error: {line}\n" for line in str(error).splitlines())
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"error: {where}{error.strerror or error}{REMEDIES.get(error.errno or 0, '')}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as leaving:
        if leaving.code == INTERRUPTED:
            print("\nInterrupted. Stages, studies and `mix` resume when they are run again.", file=sys.stderr)
        raise
