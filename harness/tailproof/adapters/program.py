"""A program in any language, which asks the oracle in lines of text. docs/plugging-in.md defines them."""

import atexit
import os
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO, Any, cast

from tailproof.adapters.base import ExternalCode
from tailproof.core.declaration import Declaration
from tailproof.errors import CandidateError, UsageError

_CHANNELS = ("gradient", "value", "inner", "jacobian", "outer_gradient")
_LONGEST_LINE = 2**20  # characters
_FOLLOW = "Write only the requests of docs/plugging-in.md to standard output, and anything else to standard error."


class Program(ExternalCode):
    slowness = 4

    def __init__(self, command: tuple[str, ...], declaration: Declaration) -> None:
        super().__init__(declaration, " ".join(command), "exec")
        self._command, self._folder = command, os.getcwd()

    def accept(self, arguments: Iterable[str]) -> Mapping[str, Any]:
        if not self._command or not shutil.which(self._command[0]):
            raise UsageError(f"there is no program {''.join(self._command[:1])!r}. One in this folder starts with ./")
        return {}

    def files(self) -> Iterable[str]:
        return [shutil.which(self._command[0]) or "", *self._command[1:]]

    def __call__(self, oracle: Any, x: Any, **arguments: Any) -> Iterator[Any]:
        idle = _idle[self._command, self._folder]
        process = idle.pop() if idle else _Process(self._command, self._folder)
        if constants := arguments.get("constants"):
            arguments = vars(constants)
        samples: list[Any] = []
        try:
            process.send([len(x), oracle.inner_dimension, *x.tolist()])
            while True:
                verb, *words = process.receive()
                if verb != "yield":
                    process.send(_answer(verb, words, oracle, arguments, samples))
                    continue
                yield _numbers(verb, words)
                process.send([1])
        except GeneratorExit:  # the process waits at a yield, so it can serve the next run
            process.send([0])
            idle.append(process)
            raise
        except BaseException:
            process.close()
            raise


def _numbers(verb: str, words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError as error:
        raise CandidateError(f"sent {verb} with something that is no number: {error}", [_FOLLOW]) from error


def _answer(verb: str, words: list[str], oracle: Any, arguments: Mapping[str, Any], samples: list[Any]) -> Any:
    def known(number: str) -> bool:
        return number.isdecimal() and int(number) <= len(samples)

    def sample(number: str) -> Any:
        return samples[int(number) - 1] if int(number) else oracle.draw(1)

    match verb, words:
        case "get", [name, *_] if name not in arguments:
            raise CandidateError(f"asked for {name!r}, which is no argument", [f"Ask for {', '.join(arguments)}."])
        case "get", [name, t] if t.isdecimal():
            return [float(arguments[name](int(t))) if callable(arguments[name]) else arguments[name]]
        case "get", [name] if not callable(arguments[name]):
            return arguments[name] if isinstance(arguments[name], tuple) else [arguments[name]]
        case "shapes", []:
            return [len(oracle.shapes), *(number for shape in oracle.shapes for number in (len(shape), *shape))]
        case "draw", [size] if size.isdecimal():
            samples.append(oracle.draw(int(size)))
            return [len(samples)]
        case "project", _:
            return oracle.project(_numbers(verb, words)).tolist()
        case "model_step", [number, model, step, *points] if known(number):
            length, *both = _numbers(verb, [step, *points])
            middle = len(both) // 2
            return oracle.model_step(model, both[:middle], both[middle:], length, sample(number)).tolist()
        case _, [number, *point] if verb in _CHANNELS and known(number):
            return getattr(oracle, verb)(_numbers(verb, point), sample(number)).ravel().tolist()
    line = " ".join([verb, *words])[:80]
    raise CandidateError(f"sent {line!r}, which is no request", [_FOLLOW])


class _Process:
    def __init__(self, command: tuple[str, ...], folder: str) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, cwd=folder, stdin=pipe, stdout=pipe, stderr=self._errors, encoding="utf-8", errors="replace"
        )
        self._requests, self._answers = cast(IO[str], self._process.stdout), cast(IO[str], self._process.stdin)

    def send(self, numbers: Iterable[float]) -> None:
        with suppress(OSError):  # the process has ended, which the next `receive` reports
            print(*numbers, file=self._answers, flush=True)

    def receive(self) -> list[str]:
        while line := self._requests.readline(_LONGEST_LINE):
            if words := line.split():
                return words
        status = self._process.wait()
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 2000))
        last_words = self._errors.read().decode(errors="replace").splitlines()[-8:]
        cause = f"ended its process with status {status}. The program must run until its input ends"
        raise CandidateError(cause, last_words)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in self._requests, self._answers, self._errors:
            with suppress(OSError):
                stream.close()


_idle = defaultdict[tuple[tuple[str, ...], str], list[_Process]](list)


@atexit.register
def _close_idle() -> None:
    for processes in _idle.values():
        while processes:
            processes.pop().close()
