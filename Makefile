# A thin front to CMake.
#   make          build build/bin/assay
#   make demo     profile an example
#   make test     run the unit and end-to-end tests; docs/developing.md has the kinds of tests
#   make test-cluster  run real jobs under a Slurm of its own, in namespaces; needs root
#   make test-guest  meet the OOM killer, CPU quotas and huge pages, under a kernel in qemu
#   make test-docs  run the commands that the docs show, with the slow ones
#   make lint     check format, warnings and types
#   make bench    measure Assay's cost; one case with CASE=name
#   make fuzz     fuzz each parser for 5 minutes; SECONDS=n and TARGET=name change that
#   make package  build a .deb and a tarball, in build/packages
#   make test-install  install from the .deb and from a clone, and use each; needs root or sudo
#   make test-old-glibc  run the awkward programs on glibc 2.28; needs micromamba or conda
#   make test-runtimes  compare Go, Julia, R, Python and each sanitizer with their runs alone;
#                 needs micromamba or conda, or their prefix in ASSAY_RUNTIMES
#   make test-mpis  check the counts of MPI under Open MPI 5, MPICH 5 and Intel MPI; needs
#                 micromamba or conda, or the folder of their prefixes in ASSAY_MPIS
#   make soak     repeat and kill the awkward programs, for about 40 minutes; BREVITY=1 gives
#                 them their full work, SEED=n repeats the kills, and SOAK=--help shows the rest
#   make clean    remove all that was built
# demo, test, lint, bench, fuzz and soak first install the Debian or Ubuntu packages that they lack.
BUILD = build
SECONDS = 300
BREVITY = 20
JOBS = $(shell nproc)
# The system's own Python, since that is the one that sees the system's packages.
PYTHON = /usr/bin/python3
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,OPTIONS). It names no generator, so a configured folder keeps its own.
build = cmake -S . -B $(1) --log-level=WARNING $(2) && cmake --build $(1) --parallel $(JOBS)
ctest = cd $(1) && ctest --output-on-failure --no-tests=error --parallel $(JOBS)
STRICT = -DASSAY_TESTS=ON -DASSAY_WERROR=ON
# With the other compiler, so that two builds show the warnings of both.
SANITIZED = -DASSAY_SANITIZE=ON -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug

all:
	$(call build,$(BUILD))

demo:
	@scripts/install-packages build
	$(call build,$(BUILD))
	$(CC) -O2 -g -o $(BUILD)/heat examples/heat.c
	$(BUILD)/bin/assay run -o $(BUILD)/demo --force -- $(BUILD)/heat
	$(BUILD)/bin/assay report --html $(BUILD)/demo.html $(BUILD)/demo
	@echo "Open $(BUILD)/demo.html in a browser."

checked-builds:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD),$(STRICT))
	$(call build,$(BUILD)/sanitize,$(STRICT) $(SANITIZED))

# The damage test is slow, so it runs once: under ASan, where it says more.
test: checked-builds
	$(call ctest,$(BUILD)) --exclude-regex damage
	$(call ctest,$(BUILD)/sanitize)
	$(PYTHON) -m doctest bench/verdict.py
	ASSAY_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n 2 --dist loadfile tests/e2e

test-cluster:
	@scripts/install-packages build workloads cluster
	$(call build,$(BUILD))
	PYTHON=$(PYTHON) scripts/test-cluster $(BUILD)

test-guest:
	@scripts/install-packages build guest
	$(call build,$(BUILD))
	PYTHON=$(PYTHON) scripts/test-guest $(BUILD)

test-docs:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD))
	ASSAY_BUILD=$(abspath $(BUILD)) ASSAY_DOCS_SLOW=1 $(PYTHON) -m pytest tests/e2e/test_docs.py

lint:
	@scripts/install-packages build workloads test lint
	$(call build,$(BUILD)/sanitize,$(STRICT) $(SANITIZED))
	PYTHON=$(PYTHON) JOBS=$(JOBS) scripts/lint $(BUILD)/sanitize

bench:
	@scripts/install-packages build workloads bench
	$(call build,$(BUILD))
	cmake --build $(BUILD) --target generate
	$(CXX) -O2 -g -o $(BUILD)/churn bench/workloads/churn.cpp
	$(CXX) -O2 -g -o $(BUILD)/grow bench/workloads/grow.cpp
	$(CC) -O2 -g -o $(BUILD)/live_blocks bench/workloads/live_blocks.c
	$(CC) -O2 -g -pg -pthread -o $(BUILD)/calls bench/workloads/calls.c
	$(CC) -O2 -g -fopenmp -Iinclude -o $(BUILD)/region_cost bench/workloads/region_cost.c \
	    -L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD))/lib -lassay
	$(CC) -O2 -g -o $(BUILD)/sharers bench/workloads/sharers.c
	mpicc.openmpi -O2 -g -o $(BUILD)/mpi_cost.openmpi bench/workloads/mpi_cost.c
	mpicc.mpich -O2 -g -o $(BUILD)/mpi_cost.mpich bench/workloads/mpi_cost.c
	scripts/fetch-prmon $(BUILD)
	sed 's/^run .*/run 50/' bench/workloads/in.imbalanced > $(BUILD)/in.shorter
	$(PYTHON) bench --build $(BUILD) $(CASE)

fuzz:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD))
	cmake -S . -B $(BUILD)/fuzz --log-level=WARNING $(STRICT) $(SANITIZED) -DASSAY_FUZZ=ON \
	    -DCMAKE_C_FLAGS=-O1
	cmake --build $(BUILD)/fuzz --parallel $(JOBS) --target fuzzers
	JOBS=$(JOBS) scripts/fuzz $(BUILD) $(BUILD)/fuzz $(SECONDS) $(TARGET)

package:
	@scripts/install-packages build package
	$(call build,$(BUILD))
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/packages

test-install:
	@scripts/install-packages build workloads package
	JOBS=$(JOBS) tests/install/run.sh $(WAY)

test-old-glibc:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD))
	PYTHON=$(PYTHON) scripts/test-old-glibc $(BUILD)

.PHONY: test-runtimes
test-runtimes:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD))
	PYTHON=$(PYTHON) scripts/test-runtimes $(BUILD)

.PHONY: test-mpis
test-mpis:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD))
	PYTHON=$(PYTHON) scripts/test-mpis $(BUILD)

soak: AWKWARD = $(abspath $(BUILD))/awkward-$(BREVITY)
soak:
	@scripts/install-packages build workloads test
	$(call build,$(BUILD))
	cmake --build $(BUILD) --target day
	$(MAKE) -s -j$(JOBS) -C tests/programs/awkward O=$(AWKWARD) BREVITY=$(BREVITY)
	ASSAY_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/e2e $(PYTHON) tests/soak $(AWKWARD) \
	    $(SEED:%=--seed %) $(SOAK)

clean:
	rm -rf $(BUILD)

.PHONY: all demo checked-builds test test-cluster test-guest test-docs lint bench fuzz package \
    test-install test-old-glibc soak clean
.NOTPARALLEL:
