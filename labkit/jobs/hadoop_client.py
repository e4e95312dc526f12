"""A process that submits a script with mrjob's Hadoop runner, and writes what came back beside its order."""

import json
import runpy
import sys
from pathlib import Path

from mrjob.step import StepFailedException


def submit(order_file: Path) -> None:
    order = json.loads(order_file.read_bytes())
    job = runpy.run_path(order["script"])[order["job"]](order["args"])
    # The cache has been gathered here already, from wherever FILES, DIRS and ARCHIVES pointed.
    shipped = [Path(name).absolute() for name in order["shipped"]]
    job.mr_job_script = lambda: str(Path(order["script"]).absolute())
    job.files = lambda: [f"{path}#{path.name}" for path in shipped if path.is_file()]
    job.dirs = lambda: [f"{path}#{path.name}" for path in shipped if path.is_dir()]
    job.archives = list
    job.set_up_logging(stream=sys.stderr)
    with job.make_runner() as runner, order_file.with_name("output").open("wb") as output:
        runner.run()
        output.writelines(runner.cat_output())
        result = {"counters": runner.counters(), "version": runner.get_hadoop_version()}
    order_file.with_name("result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    try:
        submit(Path(sys.argv[1]))
    except StepFailedException as error:
        sys.exit(f"step {error.step_num + 1} failed")
