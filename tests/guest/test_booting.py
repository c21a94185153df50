"""The scripts that the other tests stand on."""
import subprocess
import sys

import pytest
from harness import BUILD, ROOT


def test_a_command_gives_its_output_and_status_and_writes_only_to_its_folder(tmp_path):
    (tmp_path / "a, b").mkdir()
    script = 'echo "$1" | tee inside; ls /sys/class/net; touch ../outside; exit 7'
    done = subprocess.run(
        [ROOT / "scripts/in-guest", BUILD / "guest", "sh", "-c", script, "-", "it's  $one word"],
        cwd=tmp_path / "a, b", capture_output=True, text=True,
    )
    assert (done.returncode, done.stdout) == (7, "it's  $one word\nlo\n"), done.stderr
    assert "Read-only file system" in done.stderr
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["a, b", "inside"]


# As an ordinary user, who could change nothing if the refusal were gone.
@pytest.mark.parametrize("interpreter, script, words", [
    ("/bin/sh", "scripts/guest-init", "runs only in a guest"),
    (sys.executable, "tests/guest/inside.py", "runs only under scripts/in-guest"),
], ids=["init", "jobs"])
def test_the_guests_scripts_refuse_to_run_outside(work, interpreter, script, words):
    for each in (ROOT / script, ROOT / "tests/guest/jobs.py"):
        (work.path / each.name).write_text(each.read_text())
    assert words in work.run(interpreter, (ROOT / script).name, "none", status=1).stderr
