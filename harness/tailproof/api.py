"""The commands, as calls. Slow imports wait until the workers have been started."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tailproof.core.model import Model
from tailproof.core.problem import Problem
from tailproof.errors import UsageError, require_extra, within_memory
from tailproof.execution.dispatch import Dispatcher, dispatcher
from tailproof.execution.workers import SPARE_WORKERS
from tailproof.outputs import OutputFolder, existing, folder_for
from tailproof.profiles import chosen_profile, selectors
from tailproof.records.baseline import Baseline
from tailproof.records.results import ReportData
from tailproof.records.stored import Stored, read_stored
from tailproof.reports import Analysis, Report, Reproduction, write_after_run
from tailproof.views import file_names

if TYPE_CHECKING:
    from tailproof.targets.finding import GivenSuites, Named

_Record = TypeVar("_Record", bound=Stored)
_Path: TypeAlias = str | os.PathLike[str]


def workers(**options: Any) -> AbstractContextManager[Dispatcher]:
    """A dispatcher whose workers import the harness at once, so that no check's time limit pays for the import."""
    return dispatcher(**options, preload=_import_the_harness)


def _import_the_harness() -> None:
    """Few checks need scipy.stats or statsmodels, which would double the time, so those load later."""
    import tailproof.runner.plan  # noqa: F401
    from tailproof.core.installed import installed_suites

    installed_suites(built_in=True)


def _listed(one_or_many: Any) -> Sequence[Any]:
    return one_or_many if isinstance(one_or_many, list | tuple) else [one_or_many]


def _folder(out: _Path | None, names: Iterable[str], *inputs: Any, replay: _Path | None = None) -> OutputFolder | None:
    """Refuses a folder in which the run would replace a user's file or one of its own inputs."""
    return None if out is None else OutputFolder(folder_for(out, replay), names, existing([*inputs, replay]))


def _written(record: _Record, dispatch: Dispatcher) -> _Record:
    if dispatch.out:
        write_after_run(record, dispatch.out)
    return record


def _replayed(file: _Path | None) -> ReportData | None:
    return None if file is None else read_stored(file, lambda data: ReportData)


def _against(baseline: _Path | None) -> Callable[[ReportData], ReportData]:
    """Reads the baseline before the run, so that a wrong file costs no time."""
    return (lambda report: report) if baseline is None else Baseline(baseline).applied_to


def check(
    *targets: "Named",
    algorithm: str | None = None,
    conventions: Mapping[str, Any] | None = None,
    suites: "GivenSuites" = (),
    dtype: str | None = None,
    profile: str = "quick",
    only: str | Iterable[str] = (),
    p: float | Iterable[float] = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    out: _Path | None = None,
    resume: bool = False,
    replay: _Path | None = None,
    baseline: _Path | None = None,
    ranks: int | None = None,
    device: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Check implementations, given as objects or named as on the command line. With none, the reference.

    `algorithm` and `conventions` declare targets that do not declare themselves, and `suites`, as objects or
    files, add algorithms and claims. `only` selects kinds or checks, and `p` replaces the profile's moment orders.
    With a `dtype`, such as "bfloat16", a library's optimizer gets parameters and gradients of that dtype.

    With `ranks`, a PyTorch optimizer also runs in that many local processes. Its tensors live on the `device`.

    `jobs` worker processes share the checks, by default one a core, or else the workers of a dask `scheduler`. Each
    check may take `timeout` seconds, by default a limit that follows its cost. The folder `out` gets each finished
    check, from which a run can `resume`, and in the end the report. `replay` is a saved report, whose counterexamples
    are tried in place of the checks. `progress` is told how many checks are finished and how many there are.

    `baseline` is a saved report whose findings are accepted. The report is then `ok` unless one is new or worse.

    Raises UsageError for a wrong call. Whatever a candidate does wrong is a result, not an exception.
    """
    chosen = chosen_profile(profile, p)
    if replay and resume:
        raise UsageError("a replay cannot be resumed")
    stored, folder = _replayed(replay), _folder(out, file_names.CHECK, baseline, replay=replay)
    against_baseline = _against(baseline)
    with workers(jobs=jobs, scheduler=scheduler, timeout=timeout, out=folder, resume=resume, progress=progress) as work:
        from tailproof.runner import notices, run
        from tailproof.targets.finding import find, in_dtype
        from tailproof.targets.placing import placed

        found = in_dtype(find(work, targets, algorithm, conventions, suites), dtype)
        found = placed(found, ranks, device)
        report = run.check(work, found, chosen, selectors(only), seed, stored)
        unused = notices.unused_declarations(found, algorithm, conventions)
        return Report(_written(against_baseline(replace(report, notices=(*report.notices, *unused))), work))


def diff(
    first: "Named",
    second: "Named",
    *,
    suites: "GivenSuites" = (),
    dtype: str | None = None,
    profile: str = "quick",
    only: str | Iterable[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    timeout: float | None = None,
    out: _Path | None = None,
    replay: _Path | None = None,
    ranks: int | None = None,
    device: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Whether two implementations are the same optimizer, up to rounding. The report is `ok` if they are.

    A difference is shown with the steps of `first` as the expected ones. The keywords are those of `check`.
    """
    chosen, stored, folder = chosen_profile(profile), _replayed(replay), _folder(out, file_names.DIFF, replay=replay)
    with workers(jobs=jobs, timeout=timeout, out=folder, progress=progress) as work:
        from tailproof.runner import run
        from tailproof.targets.finding import find, in_dtype, only_one, paired
        from tailproof.targets.placing import placed

        found = in_dtype(paired(work, first, [only_one(find(work, [second], None, None, suites))], suites), dtype)
        found = placed(found, ranks, device)
        return Report(_written(run.check(work, found, chosen, selectors(only), seed, stored), work))


def survey(
    *modules: _Path,
    dtype: str | None = None,
    profile: str = "quick",
    only: str | Iterable[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    out: _Path | None = None,
    resume: bool = False,
    baseline: _Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Find the optimizers of PyTorch, optax and Keras in modules or files, and check each as `check` does.

    The modules are given by name, and `module:Name` adds one optimizer. The keywords are those of `check`. The report's
    `survey` lists the optimizers, and its page and its printed form are one table of them.
    """
    chosen = chosen_profile(profile)
    if not modules or not all(isinstance(module, str | os.PathLike) and os.fspath(module) for module in modules):
        raise UsageError('give the names of the modules to survey, as in "torch.optim"')
    folder, against_baseline = _folder(out, file_names.SURVEY, baseline), _against(baseline)
    with workers(jobs=jobs, scheduler=scheduler, timeout=timeout, out=folder, resume=resume, progress=progress) as work:
        from tailproof.surveying import run

        return Report(_written(against_baseline(run.survey(work, modules, chosen, selectors(only), seed, dtype)), work))


def compare(
    *targets: "Named",
    problems: str | Problem | Sequence[str | Problem] = (),
    noises: Any = (),
    algorithm: str | None = None,
    conventions: Mapping[str, Any] | None = None,
    suites: "GivenSuites" = (),
    profile: str = "quick",
    only: str | Iterable[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    out: _Path | None = None,
    resume: bool = False,
    progress: Callable[[int, int], None] | None = None,
    model: str | Model | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    runs: int | None = None,
    trials: int | None = None,
    schedule: str | None = None,
    device: str | None = None,
    announce: Callable[[str], None] | None = None,
) -> Report:
    """Tune methods with equal effort, and race them on the same problems, noise and oracle budget.

    `problems` are names or `Problem`s. `noises` are names, laws of `tailproof_reference.noise`, functions
    `(rng, shape)`, or recorded samples as an array or a file. Each takes one, or a list. `only` selects the checks
    that are shown beside the race. The rest is as in `check`, and the report's `comparison` holds the measurements.

    With a `Model`, or its file.py:name, they race on that PyTorch model instead, and the report's `model_comparison`
    holds the measurements. A run has `steps` minibatches, or as many as let the whole race take about `minutes`.
    Each optimizer is tuned in `trials` trials and measured in `runs` runs, on a `device`. The rate's `schedule` is
    "cosine", "linear", "inverse-sqrt", "constant" or "wsd" (warm-up, stable, decay), and "cosine:0.1" warms up for a
    tenth of the steps. `announce` is given sentences before the race starts, such as the estimate of its time.
    """
    chosen = chosen_profile(profile)
    if not targets:
        raise UsageError("name the methods to compare")
    options = {
        "steps": steps,
        "minutes": minutes,
        "runs": runs,
        "trials": trials,
        "schedule": schedule,
        "device": device,
    }
    spare = SPARE_WORKERS
    if model is not None:
        from tailproof.comparison.models.design import chosen_design

        if _listed(problems) or _listed(noises):
            raise UsageError("a model brings its own problem and noise: leave out --problem and --noise")
        design = chosen_design(profile, **options)
        require_extra("torch", "torch")
        if design.device != "cpu":  # each worker, busy or idle, would hold some of the device's memory
            jobs, spare = 1 if jobs is None and not scheduler else jobs, 0
    elif given := [name for name, value in options.items() if value is not None]:
        raise UsageError(f"--{given[0]} needs --model. The size of a race without one is set by --profile.")
    folder = _folder(out, file_names.COMPARE if model is None else file_names.COMPARE_ON_MODEL, *_listed(noises))
    with workers(
        jobs=jobs, scheduler=scheduler, timeout=timeout, out=folder, resume=resume, progress=progress, spare=spare
    ) as work:
        from tailproof.comparison import run
        from tailproof.targets.finding import find

        found = find(work, targets, algorithm, conventions, suites)
        if model is not None:
            from tailproof.comparison.models import budget
            from tailproof.comparison.models import run as on_model

            count = budget.worker_count(jobs, scheduler)
            report = on_model.compare(work, found, model, design, chosen, selectors(only), seed, count, announce)
        else:
            report = run.compare(work, found, _listed(problems), _listed(noises), chosen, selectors(only), seed)
        return Report(_written(report, work))


def train(
    target: "Named",
    model: str | Model,
    *,
    steps: int,
    step: float | None = None,
    threshold: float | None = None,
    schedule: str = "cosine",
    seed: int = 0,
    device: str = "cpu",
    conventions: Mapping[str, Any] | None = None,
    suites: "GivenSuites" = (),
) -> Any:
    """Do one run of `compare` on a model, and return the trained `torch.nn.Module` in evaluation mode.

    `step` is the learning rate. A race's report has this call for each optimizer. It runs in the caller's process,
    and seeds its global random generators. It raises FloatingPointError if the run diverges.
    """
    require_extra("torch", "torch")
    from tailproof.comparison.models.design import chosen_design
    from tailproof.comparison.models.repeating import trained_module
    from tailproof.targets.finding import parse, parse_suites

    values = {name: value for name, value in (("step", step), ("threshold", threshold)) if value is not None}
    design = chosen_design("quick", steps=steps, schedule=schedule, device=device)
    with within_memory("training the model"):
        return trained_module(parse(target, None, conventions, parse_suites(suites)), model, values, design, seed)


def reproduce(
    experiment: str,
    *,
    full: bool = False,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    out: _Path | None = None,
    resume: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Reproduction:
    """Run one of the papers' experiments, and test its claims against its own numbers.

    With `full`, an experiment whose default size is reduced runs at the paper's. `settings` are the sizes and the
    choices that the paper leaves open, which `tailproof list` shows. The rest is as in `check`.
    """
    folder = _folder(out, file_names.REPRODUCE, *(settings or {}).values())
    with workers(jobs=jobs, scheduler=scheduler, timeout=timeout, out=folder, resume=resume, progress=progress) as work:
        from tailproof.reproduction import run

        return Reproduction(_written(run.reproduce(experiment, full, settings or {}, seed, work), work))


def tail(
    samples: Any,
    *,
    column: str | None = None,
    p: float | None = None,
    lipschitz: float | None = None,
    diameter: float | None = None,
    horizon: int | None = None,
    repeats: bool = False,
) -> Analysis:
    """The timeline of gradient norms or noise, the tail of their healthy part, and whether clipping would help.

    `samples` is a training log, a folder or a list of them, a data frame, or an array or file of norms, signed numbers
    or vectors. `column` picks a column or an array of the file. With `lipschitz`, and `diameter` or `horizon` if they
    are known, it also gives the theorems' schedules, at the given `p` or else at the largest that is safe.
    Runs of different settings are compared, unless `repeats` says that all are repeats of one.
    """
    with within_memory(analysing(samples)):
        from tailproof.log_analysis import noise
        from tailproof.log_analysis.samples import noise_of

        found = noise_of(samples, column)
        return Analysis(
            noise.analyse(found, p=p, lipschitz=lipschitz, diameter=diameter, horizon=horizon, repeats=repeats)
        )


def fit(
    table: Any,
    *,
    column: str = "error",
    minimum: float = 0.0,
    statistic: str = "geometric",
    first: float | None = None,
    last: float | None = None,
    exponent: float | None = None,
    at_most: bool = False,
    repeats: bool = False,
) -> Analysis:
    """The timeline, trend, rate and floor of runs, from a log, a folder, a data frame or a list of them.

    The error is the `column` less the `minimum`, and by default the training loss where there is no column "error".
    The slope is that of the "geometric" mean or the "mean" of the runs, over the steps from `first` to `last`. A
    claimed `exponent` is tested by the rule of `check`, and only from above if `at_most`.
    Runs of different settings are compared, unless `repeats` says that all are repeats of one.
    """
    with within_memory(analysing(table)):
        from tailproof.log_analysis import runs

        return Analysis(
            runs.analyse(
                table,
                column=column,
                minimum=minimum,
                statistic=statistic,
                first=first,
                last=last,
                exponent=exponent,
                at_most=at_most,
                repeats=repeats,
            )
        )


def analysing(given: Any) -> str:
    """The work of `tail` or `fit`, as the subject of a message."""
    files = [os.fspath(each) for each in _listed(given)[:3] if isinstance(each, str | os.PathLike)]
    return f"analysing {', '.join(files) or 'the data'}"
