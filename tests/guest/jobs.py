"""What runs in the guest. tests/programs/guest/job.c explains the words after `job`."""
from typing import NamedTuple

MIB = 1 << 20
TABLE_MIB = 300
RUN = "assay run -o rec -- job"


class Job(NamedTuple):
    command: str
    limit_mib: int = 200
    cores: float = 0  # the CPU quota, if any
    hugetlb_mib: int = 0  # the machine's pool
    with_assay: bool = False  # the OOM killer takes `assay` too


JOBS = {
    "program": Job(f"{RUN} heap 400"),
    "one-block": Job(f"{RUN} block 400"),
    "after-calm": Job(f"{RUN} heap 20 rest 1500 block 400"),
    "rank": Job(f"mpiexec.mpich -n 1 {RUN} heap 40 rest 60000 : -n 1 {RUN} rest 1000 block 400"),
    "group": Job(f"{RUN} rest 200 heap 400", with_assay=True),
    "group-after-calm": Job(f"{RUN} heap 20 rest 1500 block 400", with_assay=True),
    "memfd": Job(f"{RUN} heap 20 memfd 400"),
    "tmpfs": Job(f"{RUN} heap 20 tmpfs 400"),
    # The OOM killer goes by RSS, of which `assay` has the most here.
    "only-memfd": Job(f"{RUN} memfd 400"),
    "shared": Job(f"{RUN} shared 400"),
    "near": Job(f"{RUN} heap 186 hold 500"),
    "below": Job(f"{RUN} heap 160 hold 500"),
    "mapped": Job(f"{RUN} heap 60 mapped {TABLE_MIB} hold 500"),
    # These rest for longer than a scan may be put off.
    "transparent": Job(f"{RUN} transparent 120 hold 6000"),
    "hugetlb": Job(f"{RUN} hugetlb 120 hold 6000", hugetlb_mib=120),
    "hugetlb-at-limit": Job(f"{RUN} hugetlb 96 hold 500", limit_mib=100, hugetlb_mib=96),
    "quota": Job(f"{RUN} compute 700", cores=0.4),
    "wide-quota": Job(f"{RUN} compute 1200", cores=0.96),
}
