"""Workers that are forked from a process that has imported the libraries already, which spares each of them seconds.

`launcher` stands in for `processes.start_python`. A worker is otherwise the same: it has its own pipes, environment
and folder, and is a child of the test, which can wait for it and kill it.
"""

import atexit
import ctypes
import gc
import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import cache

_PR_SET_CHILD_SUBREAPER = 36  # Linux hands an orphan to the nearest ancestor that has set this
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
_lock = threading.Lock()

HARNESS = ("tailproof.runner.plan", "scipy.stats")
EXTRAS = ("torch", "torch._dynamo", "optax")


def launcher(modules):
    """Starts workers by forking a process that has imported `modules`."""
    return lambda arguments, surroundings, errors: _ForkedProcess(modules, surroundings, errors)


class _ForkedProcess:
    """The members of `subprocess.Popen` that a worker's caller uses."""

    def __init__(self, modules, surroundings, errors):
        (its_input, requests), (replies, its_output) = os.pipe(), os.pipe()
        self.pid = _fork(modules, tuple(surroundings), [its_input, its_output, errors.fileno()])
        os.close(its_input)
        os.close(its_output)
        self.stdin, self.stdout = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        self.returncode, self._lock = None, threading.Lock()

    def poll(self):
        with self._lock:
            if self.returncode is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                self.returncode = os.waitstatus_to_exitcode(ended[1])
        return self.returncode

    def wait(self, timeout=60):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("a worker", timeout)
            time.sleep(0.002)
        return self.returncode

    def kill(self):
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)


def _fork(modules, request, streams):
    with _lock:
        server = _server(modules)
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        try:
            socket.send_fds(server, [pickle.dumps(request)], streams)
            return int(server.recv(32))
        finally:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


@cache
def _server(modules):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", __file__, *modules]
        process = subprocess.Popen(command, stdin=theirs, env=os.environ | _ONE_THREAD, start_new_session=True)
    atexit.register(lambda: (ours.close(), process.kill(), process.wait()))
    return ours


def _load(modules):
    from tailproof.core.installed import installed_suites
    from tailproof_reference.randomness import Source

    for name in modules:
        importlib.import_module(name)
    installed_suites(built_in=True)
    Source(0, range(1)).uniform(1)  # numba sets itself up at the first call of a kernel
    gc.freeze()


def _next_request(connection):
    """This returns only in a new process. Its parent ends at once, so that the test adopts it."""
    while True:
        request, streams, *_ = socket.recv_fds(connection, 2**20, 3)
        if not request:
            os._exit(0)
        read, write = os.pipe()
        if not (between := os.fork()):
            if pid := os.fork():
                os.write(write, str(pid).encode())
                os._exit(0)
            connection.detach()
            for own, given in enumerate(streams):
                os.dup2(given, own)
        else:
            os.waitpid(between, 0)
            connection.send(os.read(read, 32))
        for descriptor in (read, write, *streams):
            os.close(descriptor)
        if not between:
            return pickle.loads(request)


def _become(environment, folder):
    os.setsid()
    del sys.modules["__main__"].__file__  # a real worker has not loaded this file
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    importlib.invalidate_caches()
    sys.modules["numpy"].random.seed()
    importlib.import_module("tailproof.execution.serving").serve()


if __name__ == "__main__":
    _load(sys.argv[1:])
    _become(*_next_request(socket.socket(fileno=0)))
