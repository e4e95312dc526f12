"""mrjob's own inline runner, as the source of expected output."""


def inline_run(job_class, inputs, args=()):
    """The output lines and counters of a job. The class must be defined in a file."""
    job = job_class(["-r", "inline", "--no-conf", *map(str, args), *map(str, inputs)])
    job.sandbox()
    with job.make_runner() as runner:
        runner.run()
        return b"".join(runner.cat_output()).split(b"\n")[:-1], runner.counters()
