"""`tailproof compare`."""

from typing import Annotated

from typer import Argument, Option

from tailproof import api
from tailproof.cli import options
from tailproof.cli.output import conclude, require_writable_files
from tailproof.views import terminal


def compare(
    targets: Annotated[list[str], Argument(metavar="TARGET...", help=options.TARGET)],
    problem: Annotated[
        list[str] | None, Option(metavar="NAME", help="huber, phase-retrieval, sine or file.py:name. Repeat for more.")
    ] = None,
    noise: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="gaussian, stable:1.5, skewed-pareto:1.2 and so on, a file of samples, or file.py:name.",
        ),
    ] = None,
    algorithm: options.As = None,
    declare: options.Declare = None,
    suites: options.Suites = None,
    profile: options.Profile = "quick",
    only: options.Only = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: options.Timeout = None,
    json_file: options.JsonFile = None,
    junit_file: options.JunitFile = None,
    out: options.Out = None,
    resume: options.Resume = False,
    strict: options.Strict = False,
    verbose: options.Verbose = False,
) -> None:
    """Tune methods with equal effort, and race them on the same problems, noise and oracle budget."""
    require_writable_files(out, json_file, junit_file)
    with terminal.progress_display() as progress:
        found = api.compare(
            *targets,
            problems=problem or (),
            noises=noise or (),
            algorithm=algorithm,
            conventions=options.keywords(declare),
            suites=suites or (),
            profile=profile,
            only=",".join(only or ()),
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            timeout=timeout,
            out=out,
            resume=resume,
            progress=progress,
        )
    conclude(found, json_file, junit_file, out, strict, verbose=verbose)
