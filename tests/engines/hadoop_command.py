"""A `hadoop` command for tests. `version` and `fs` are Hadoop's own classes.

No registry has the Streaming jar or YARN, so `jar` is a stand-in: it takes Streaming's documented arguments,
runs the commands that mrjob built in a folder with the uploaded files, and logs in Hadoop's format.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from labkit.engines import requirements

CLASSES = {"version": "org.apache.hadoop.util.VersionInfo", "fs": "org.apache.hadoop.fs.FsShell"}


def log(message):
    print(f"2027-01-02 09:00:00,000 INFO {message}", file=sys.stderr)


def streaming(words):
    parser = argparse.ArgumentParser()
    for name in ("-files", "-output", "-mapper", "-reducer"):
        parser.add_argument(name)
    for name in ("-D", "-input"):
        parser.add_argument(name, action="append", default=[])
    options = parser.parse_args(words)
    Path(os.environ["SUBMITTED"]).write_text(json.dumps(vars(options)))
    log("impl.YarnClientImpl: Submitted application application_1_0001")
    log("mapreduce.Job: The url to track the job: http://127.0.0.1:8088/proxy/application_1_0001/")
    log("mapreduce.Job: Running job: job_1_0001")
    with tempfile.TemporaryDirectory() as folder:
        for entry in options.files.split(","):
            uri, name = entry.split("#")
            shutil.copy(uri.removeprefix("file://"), Path(folder, name))

        def task(command, lines):
            done = subprocess.run(
                shlex.split(command), input=b"".join(lines), capture_output=True, cwd=folder
            )
            if done.returncode:
                logs = Path(os.environ["TASK_LOGS"], "userlogs/application_1_0001/container_1_0001_01_000002")
                logs.mkdir(parents=True)
                (logs / "stderr").write_bytes(done.stderr)
                (logs / "syslog").write_text(
                    "2027-01-02 09:00:00,000 WARN [main] org.apache.hadoop.mapred.YarnChild: Exception running child : "
                    "java.lang.RuntimeException: PipeMapRed.waitOutputThreads(): subprocess failed with code 1\n"
                    "\tat org.apache.hadoop.streaming.PipeMapRed.waitOutputThreads(PipeMapRed.java:326)\n"
                )
                sys.exit(1)
            return done.stdout.splitlines(keepends=True)

        lines = [
            line + b"\n"
            for uri in options.input
            for line in Path(uri.removeprefix("file://")).read_bytes().splitlines()
        ]
        output = task(options.reducer, sorted(task(options.mapper, lines)))
    (target := Path(options.output.removeprefix("file://"))).mkdir(parents=True)
    (target / "part-00000").write_bytes(b"".join(output))
    log(
        f"mapreduce.Job: Counters: 3\n\tMap-Reduce Framework\n\t\tMap input records={len(lines)}\n"
        f"\t\tReduce output records={len(output)}\n\tFile Output Format Counters \n\t\tBytes Written={len(b''.join(output))}"
    )


if __name__ == "__main__":
    if sys.argv[1] == "jar":
        streaming(sys.argv[3:])
    else:
        (site := Path(os.environ["SUBMITTED"]).with_name("core-site.xml")).write_text("<configuration/>")
        jars = [
            jar
            for name in ("hadoop-client-*", "slf4j-api-*", "jcl-*")
            for jar in (requirements.spark_home() / "jars").glob(name)
        ]
        command = [
            requirements.java(),
            "-XX:TieredStopAtLevel=1",
            "-Dslf4j.internal.verbosity=ERROR",
            "-cp",
            os.pathsep.join(map(str, [site.parent, *jars])),
        ]
        sys.exit(subprocess.run([*command, CLASSES[sys.argv[1]], *sys.argv[2:]]).returncode)
