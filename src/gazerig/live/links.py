"""The two ways to an outside model: a child's standard streams, and a socket. Reads and writes block on both."""

import ipaddress
import os
import shlex
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, cast
from urllib.parse import urlsplit

import psutil

from gazerig.core.errors import InputError
from gazerig.core.live import ModelFailure

_EXIT_S, _CONNECT_S = 1.0, 5.0
_TAIL_BYTES = 4096
_MOST_ERROR_BYTES_PER_S = 1_000_000


def command_words(command: str, folder: Path) -> list[str]:
    """Split at spaces outside quotes, and find the program. A backslash is a letter, as Windows paths need."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        program, *arguments = lexer
    except ValueError:
        raise InputError(
            f"Cannot read run:{command}. Name a program, and close every quotation mark."
        ) from None
    found = shutil.which(str(folder / program) if Path(program).name != program else program)
    if not found:
        raise InputError(
            f"Cannot find the program {program!r} of run:{command}. Install it, or give its path."
        )
    return [str(Path(found).absolute()), *arguments]


class ProgramLink:
    """A `ModelLink` to a program that runs without a shell. It ends with all that it has started."""

    def __init__(self, words: list[str], folder: Path) -> None:
        # In a group of its own, since Ctrl-C is for gazerig, which then lets the model finish.
        try:
            self._process = subprocess.Popen(
                words,
                cwd=folder,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise ModelFailure(f"cannot be run ({error})") from error
        self.requests = cast(IO[bytes], self._process.stdin)
        self.replies = cast(IO[bytes], self._process.stdout)
        program = psutil.Process(self._process.pid)
        self._family, self._born_s = {program}, program.create_time()
        self._cutting = threading.Lock()
        self._tail, self._has_flooded = b"", False
        self._reader = threading.Thread(target=self._read_errors, name="gazerig-model-errors", daemon=True)
        self._reader.start()

    def why_silent(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_S)
        self._reader.join(_EXIT_S)
        if self._has_flooded:
            return "flooded standard error"
        code = self._process.returncode
        last_words = " ".join(" ".join(self._tail.decode(errors="replace").splitlines()[-3:]).split())
        ending = "closed its output" if code is None else f"exited with code {code}"
        return ending + (f", after writing {last_words[-300:]!r}" if last_words else "")

    def cut(self) -> None:
        with self._cutting:
            self._find_family()
            for member in self._family:
                with suppress(psutil.Error):
                    member.kill()
            self._family.clear()
            self._process.wait()

    def close(self) -> None:
        with self._cutting:
            self._find_family()
        with suppress(OSError):
            self.requests.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_S)
        self.cut()
        self.replies.close()

    def _find_family(self) -> None:
        """Descendants; and orphans, which know the program as their session on POSIX and their parent on Windows."""
        if not self._family:
            return
        for other in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                leader = os.getsid(other.pid) if hasattr(os, "getsid") else other.ppid()
                if (
                    leader == self._process.pid
                    and other.create_time() >= self._born_s
                    and self._owns_its_id()
                ):
                    self._family.add(other)
        for member in list(self._family):
            with suppress(psutil.Error):
                self._family.update(member.children(recursive=True))

    def _owns_its_id(self) -> bool:
        """Once a process has been waited for, another may be given its ID."""
        return self._process.returncode is None or not psutil.pid_exists(self._process.pid)

    def _read_errors(self) -> None:
        began_s, total = time.perf_counter(), 0
        with cast(IO[bytes], self._process.stderr) as errors:
            while chunk := os.read(errors.fileno(), 65_536):
                self._tail, total = (self._tail + chunk)[-_TAIL_BYTES:], total + len(chunk)
                if total > _MOST_ERROR_BYTES_PER_S * (10 + time.perf_counter() - began_s):
                    self._has_flooded = True
                    self.cut()


def socket_place(address: str) -> tuple[str, int]:
    """The host and port of `tcp://HOST:PORT`. No name is looked up, and nothing is opened."""
    try:
        parts = urlsplit(address)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port) or parts.path.strip("/") or parts.query not in ("", "remote=yes"):
        raise InputError(f"Cannot read the model's address {address}. Write it like tcp://127.0.0.1:5000.")
    if not (parts.query or _is_loopback(host)):
        raise InputError(
            f"The model at {address} is not on this computer, and gaze would go to it unencrypted. "
            "If you mean that, add ?remote=yes to the address."
        )
    return host, port


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class SocketLink:
    """A `ModelLink` to a model that is already listening."""

    def __init__(self, host: str, port: int) -> None:
        try:
            self._socket = socket.create_connection((host, port), _CONNECT_S)
        except OSError as error:
            raise ModelFailure(f"is not listening on port {port} of {host} ({error})") from error
        self._socket.settimeout(None)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.requests: IO[bytes] = self._socket.makefile("wb")
        self.replies: IO[bytes] = self._socket.makefile("rb")

    def why_silent(self) -> str:
        return "closed the connection"

    def cut(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        for part in (self.requests, self.replies, self._socket):
            with suppress(OSError):
                part.close()
