"""Each command runs under memcheck: a variable that was never set can work by luck for long."""
import pytest
from planted_sizes import plant_team

JOB = "-- sh job.sh"
COMMANDS = [
    f"run -o a {JOB}",
    f"run -o b --heap exact --off-cpu --limit-memory 4G --timeout 100s {JOB}",
    f"run -o c --syscalls {JOB}",
    f"check -o d --track-fds --error-exitcode 0 {JOB}",
    f"monitor -i 0.1 {JOB}",
    "stat -r 2 --vs true -- true",
    "report rec",
    "report --html page.html rec",
    "diff rec rec",
    "scale --html scale.html one two",
    "export --format pprof -o profile.pb.gz rec",
    "top rec",
    "stacks rec",
    "plot --input rec --otype svg",
    "pprof -top rec",
    "symbolize -e cpu 0x1200",
]


@pytest.fixture(scope="module")
def job(shared_work, cpu):
    script = "awk 'BEGIN { while (i++ < 3e6); }' | cat; sleep 0.5\n"
    (shared_work.path / "job.sh").write_text(script)
    shared_work.record("sh", "job.sh")
    plant_team(shared_work, "one", 1)
    plant_team(shared_work, "two", 2)
    return shared_work


@pytest.mark.parametrize("command", COMMANDS)
def test_memcheck_finds_no_error(job, command):
    name = f"log{COMMANDS.index(command)}"
    # A log for each process: the tracer and the closing report are forks, whose status is lost.
    job.run("valgrind", "-q", "--error-markers=ERROR", f"--log-file={name}.%p", "assay",
            *command.split())
    logs = [log.read_text() for log in job.path.glob(f"{name}.*")]
    assert logs
    assert "ERROR" not in "".join(logs)
