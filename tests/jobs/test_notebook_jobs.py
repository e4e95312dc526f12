"""A class typed in a cell runs as it stands, and leaves the notebook as a script."""

import subprocess
import sys
from pathlib import Path

import pytest

CELLS = [
    "import re, urllib.parse\nimport labkit\nfrom collections import namedtuple\nfrom statistics import mean as average\nfrom mrjob.job import MRJob\nfrom mrjob.protocol import PickleProtocol",
    "WORD = re.compile(r'\\w+')\nFACTOR = 2\nline = open('in.txt')\nSize = namedtuple('Size', 'letters')",
    "def tidy(word):\n    return urllib.parse.quote(word.lower())",
    "class Job(MRJob):\n    def mapper(self, _, line):\n        yield 'old', 1",
    "assert {key for key, _ in labkit.run(Job, 'in.txt').pairs()} == {'old'}",
    "class Job(MRJob):\n    INTERNAL_PROTOCOL = PickleProtocol\n    def mapper(self, _, line):\n        for word in WORD.findall(line):\n            yield tidy(word), Size(FACTOR * len(word))",
    "class Job(Job):\n    def reducer(self, word, sizes):\n        yield word, average(size.letters for size in sizes) + self.EXTRA",
    "Job.EXTRA = 100\nFACTOR = 3",
    "class Final(Job):\n    SORT_VALUES = True",
    "open('rows.txt', 'wb').write(b'\\n'.join(labkit.run(Final, 'in.txt').lines()))",
    "from labkit.jobs.script import standalone_script\nopen('job.py', 'w').write(standalone_script(Final).text)",
    "class Broken(MRJob):\n    def mapper(self, _, line):\n        yield line, 1 / 0",
    "try:\n    labkit.run(Broken, 'in.txt')\nexcept labkit.JobError as error:\n    open('error.txt', 'w').write(str(error))",
]


@pytest.fixture
def session():
    Path("in.txt").write_text("Ab cde\nab\n")
    program = f"import IPython\nshell = IPython.InteractiveShell.instance()\nfor cell in {CELLS!r}:\n    shell.run_cell(cell, store_history=True).raise_error()"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_job_built_over_many_cells(session):
    expected = ['"ab"\t106', '"cde"\t109']
    assert Path("rows.txt").read_text().splitlines() == expected
    plain = subprocess.run([sys.executable, "job.py", "in.txt"], capture_output=True, text=True, check=True)
    assert sorted(plain.stdout.splitlines()) == expected
    assert "labkit" not in Path("job.py").read_text()
    assert "your line 3: yield line, 1 / 0" in Path("error.txt").read_text()
