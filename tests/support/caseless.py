"""Mounts a folder so that it ignores letter case but preserves it, as a Mac's disk does.

Usage: caseless.py SOURCE MOUNT_POINT

It needs FUSE and the Python package fusepy, and runs until the mount point is unmounted.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fuse import FUSE, Operations  # type: ignore[import-untyped]


class Caseless(Operations):  # type: ignore[misc]
    """Passes each call on to the source folder, with the spelling that the names have there."""

    use_ns = True

    def __init__(self, source: Path) -> None:
        self.source = source

    def real(self, path: str) -> Path:
        real = self.source
        for name in Path(path).parts[1:]:
            if not os.path.lexists(real / name) and real.is_dir():
                name = next((it for it in os.listdir(real) if it.lower() == name.lower()), name)
            real /= name
        return real

    def __call__(self, operation: str, *arguments: Any) -> Any:
        plain: dict[str, Callable[..., Any]] = {
            "chmod": os.chmod,
            "mkdir": os.mkdir,
            "open": os.open,
            "readlink": os.readlink,
            "rmdir": os.rmdir,
            "unlink": os.unlink,
        }
        if operation in plain:
            return plain[operation](self.real(arguments[0]), *arguments[1:])
        return super().__call__(operation, *arguments)

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        found = os.lstat(self.real(path)) if handle is None else os.fstat(handle)
        fields = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks")
        times = ("st_atime", "st_mtime", "st_ctime")
        return {name: getattr(found, name) for name in fields} | {name: getattr(found, f"{name}_ns") for name in times}

    def readdir(self, path: str, handle: int) -> list[str]:
        return [".", "..", *os.listdir(self.real(path))]

    def rename(self, old: str, new: str) -> None:
        # The file gets the spelling of the new name, even if it replaces a file with another spelling.
        replaced = self.real(new)
        os.rename(self.real(old), replaced)
        os.rename(replaced, replaced.with_name(Path(new).name))

    def symlink(self, path: str, target: str) -> None:
        os.symlink(target, self.real(path))

    def utimens(self, path: str, times: tuple[int, int]) -> None:
        os.utime(self.real(path), ns=times, follow_symlinks=False)

    def create(self, path: str, mode: int) -> int:
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path: str, size: int, offset: int, handle: int) -> bytes:
        return os.pread(handle, size, offset)

    def write(self, path: str, data: bytes, offset: int, handle: int) -> int:
        return os.pwrite(handle, data, offset)

    def truncate(self, path: str, length: int, handle: int | None = None) -> None:
        os.truncate(self.real(path), length)

    def release(self, path: str, handle: int) -> None:
        os.close(handle)


if __name__ == "__main__":
    source, mount_point = sys.argv[1:]
    # The kernel must not cache names, because it does not know that two spellings are one file.
    FUSE(
        Caseless(Path(source)),
        mount_point,
        foreground=True,
        nothreads=True,
        encoding=sys.getfilesystemencoding(),
        use_ino=True,
        entry_timeout=0,
        attr_timeout=0,
    )
