"""Student workspaces, and validation of the worked notebooks."""

import json
import re
from pathlib import Path

import pytest
from notebook_files import edit, execute, fill_in

from labkit import joins, workspace
from labkit.course.handout import init, worked_notebooks
from labkit.errors import LabkitError
from labkit.workspace import Workspace

WORKED = worked_notebooks(Workspace.at(workspace.bundled("")))
NAMES = [path.relative_to(workspace.bundled("notebooks")).as_posix() for path in WORKED]


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("handout")
    init(folder)
    return folder / "notebooks"


@pytest.mark.parametrize("name", NAMES)
def test_a_handout_runs_with_no_optional_part_and_says_not_started(name, handout):
    hide_programs = "from labkit.engines import requirements\nrequirements.find_program = lambda *_: None"
    shown = execute(handout / name, first=hide_programs)
    assert ": not started" in shown or "Solr is missing" in shown
    assert not re.search(r": (wrong|correct)\n", shown)


def test_no_handout_holds_a_solution_or_an_output(handout):
    handed_out = "\n".join(
        "".join(cell["source"])
        for name in NAMES
        for cell in json.loads((handout / name).read_bytes())["cells"]
    )
    assert "SOLUTION" not in handed_out
    assert not any('"output_type"' in (handout / name).read_text(encoding="utf-8") for name in NAMES)
    for telling in ("> self.options.threshold", "(fields[0], fields[2])", "min(amounts)", "fuel_prices"):
        assert telling in "".join(path.read_text(encoding="utf-8") for path in WORKED)
        assert telling not in handed_out


def test_init_never_overwrites(labkit_command):
    labkit_command("init", "lab")
    mine, lost = Path("lab/notebooks", NAMES[1]), Path("lab/notebooks", NAMES[2])
    mine.write_text("mine")
    lost.unlink()
    assert "Wrote 1 file " in labkit_command("init", "lab").stdout
    assert (mine.read_text(), lost.exists()) == ("mine", True)


def test_the_latest_job_wins_and_a_hand_edit_is_kept():
    init(Path("lab"))
    space, notebook = Workspace.at(Path("lab")), Path("lab/notebooks", NAMES[1])
    fill_in(notebook, "ShuffleJoin")
    script = joins.my_job("6.1", space)
    script.write_text(script.read_text() + "# by hand\n")
    edit(notebook, lambda _: None)
    assert joins.my_job("6.1", space).read_text().endswith("# by hand\n")
    fill_in(notebook, "ShuffleJoin", old="> self", new=">= self")
    assert ">= self" in joins.my_job("6.1", space).read_text()
    assert script.with_name("shuffle_join_edited_1.py").read_text().endswith("# by hand\n")


@pytest.mark.parametrize("text", ["threshold = 'high'", "treshold = 3", "[points]\n'6.4' = 1", "seed = "])
def test_a_fault_in_the_settings_is_named(text):
    Path("labkit.toml").write_text(text)
    with pytest.raises(LabkitError, match=r"labkit.toml cannot be read"):
        workspace.current().settings()


def test_nbval_goes_red_for_a_wrong_number_behind_a_widget_or_a_figure(labkit_command):
    init(Path("lab"), solutions=True)
    Path("lab/data/sales.csv").write_text("Not used: validation is always on the sample.")
    path, planted = Path("lab/notebooks", NAMES[2]), []

    def plant(notebook):
        for number, cell in enumerate(cell for cell in notebook.cells if cell.cell_type == "code"):
            if cell.source.startswith(("views.explore_join", "labkit.run(SafeAverage")):
                data = cell.outputs[0].data
                data["text/plain"] = re.sub(r"\d(?= rows)", "7", data["text/plain"])
                planted.append(str(number))
            elif cell.source.startswith("views.key_groups"):
                cell.outputs, cell.execution_count = [], None
                planted.append(str(number))

    edit(path, plant)
    result = labkit_command("validate", path)
    assert result.returncode == 1
    assert re.findall(r"(?m)^FAILED .*::Cell (\d+)", result.stdout) == planted
    assert len(planted) == 3
    assert labkit_command("validate", path, "--refresh").returncode == 0
    assert labkit_command("validate", path).returncode == 0
    assert not Path("lab/work").exists()


def test_a_checked_job_is_the_script_that_its_saved_notebook_gives():
    init(Path("lab"))
    notebook, space = Path("lab/notebooks", NAMES[2]), Workspace.at(Path("lab"))
    fill_in(notebook, "CacheJoin")
    from_the_file = joins.my_job("6.2", space).read_text()
    space.job_file("6.2").unlink()
    assert "Saved as work/cache_join.py" in execute(notebook)
    assert space.job_file("6.2").read_text() == from_the_file
