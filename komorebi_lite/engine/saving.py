"""Writing a user's file: a full disk or a kill leaves the old one or the new one."""

import os
import shutil
from pathlib import Path


def save_whole(path: str | os.PathLike[str], content: bytes) -> None:
    if Path(path).exists() and not Path(path).is_file():
        # Such as /dev/stdout, which a rename would replace.
        Path(path).write_bytes(content)
        return
    file = Path(path).resolve()
    draft = file.with_name(f".komorebi-draft-{os.urandom(6).hex()}")
    try:
        with draft.open("wb") as written:
            written.write(content)
            written.flush()
            os.fsync(written.fileno())
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
