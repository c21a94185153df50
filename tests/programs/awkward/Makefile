# Builds the programs that cases.tsv names, out of tree: make -C THIS_FOLDER O=/absolute/folder
# Run each in a writable folder, with NAME.in on stdin if there is one.
O ?= $(abspath ../../../build/awkward)
CC = gcc
CXX = g++
FC = gfortran
# BREVITY=20 cuts the work that only a sampler needs to a twentieth.
BREVITY = 1
FLAGS = -O2 -g -fomit-frame-pointer -Wall -Wextra -DBREVITY=$(BREVITY)
BUILD_C = $(CC) -std=gnu11 $(FLAGS) -pthread -o $@ $<
BUILD_CXX = $(CXX) -std=c++17 -fsized-deallocation $(FLAGS) -pthread -o $@ $<
HEADERS = awkward.h signals.h
# RUNPATH, unlike the older RPATH, serves only the file that holds it.
runpath = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN$(1)'

PROGRAMS := $(sort $(shell awk '/^[a-z]/ { print $$1 }' cases.tsv))
LOADED = plugin_a.so plugin_b.so cxx_plugin.so deep_plugin.so hidden/hidden_plugin.so tls/63.so
all: $(addprefix $(O)/,$(PROGRAMS) $(LOADED) stdin_filter.in)

$(O)/cross_thread_free $(O)/loader_state $(O)/malloc_family $(O)/static_malloc: EXTRA = -fno-builtin
$(O)/keeps_state: EXTRA = -fno-builtin -lm
$(O)/outside_main: $(O)/early_library.so
$(O)/outside_main: private EXTRA = -L$(O) -l:early_library.so $(call runpath)
$(O)/plt_stub: EXTRA = -fno-builtin -Wl,-z,lazy
$(O)/plugin_b.so: EXTRA = -DPLUGIN_ID=1 -DPLUGIN_BURN=plugin_b_burn -DPLUGIN_ALLOC=plugin_b_alloc
$(O)/plugin_finder.so: EXTRA = $(call runpath,/hidden)
$(O)/plugin_host: $(O)/plugin_finder.so
$(O)/plugin_host: private EXTRA = -L$(O) -l:plugin_finder.so $(call runpath)
$(O)/replaced_new: EXTRA = -Wno-sized-deallocation
$(O)/small_stacks: EXTRA = -Wl,-z,now
$(O)/static_binary: EXTRA = -static
$(O)/with_jemalloc: EXTRA = -ljemalloc
$(O)/with_tcmalloc: EXTRA = -DTCMALLOC -l:libtcmalloc_minimal.so.4

$(O)/%: %.c $(HEADERS) | $(O)
	$(BUILD_C) $(EXTRA)
$(O)/%: %.cpp $(HEADERS) | $(O)
	$(BUILD_CXX) $(EXTRA)
$(O)/%: %.f90 | $(O)
	$(FC) $(FLAGS) -cpp -fno-inline -J$(O) -o $@ $<
$(O)/%: %.sh | $(O)
	install -m 755 $< $@
$(O)/%.so: %.c $(HEADERS) | $(O)
	$(BUILD_C) -shared -fPIC $(EXTRA)
$(O)/%.so: %.cpp $(HEADERS) | $(O)
	$(BUILD_CXX) -shared -fPIC $(EXTRA)
$(O)/plugin_a.so $(O)/plugin_b.so: plugin.c $(HEADERS) | $(O)
	$(BUILD_C) -shared -fPIC $(EXTRA)
$(O)/with_jemalloc $(O)/with_tcmalloc: other_allocator.cpp $(HEADERS) | $(O)
	$(BUILD_CXX) $(EXTRA)
$(O)/hidden/hidden_plugin.so: $(O)/plugin_a.so
	install -D $< $@
$(O)/tls/63.so: $(O)/tls_plugin.so
	for i in $$(seq 0 63); do install -D $< $(@D)/$$i.so || exit; done
$(O)/stdin_filter.in: | $(O)
	seq 1000 > $@
$(O):
	mkdir -p $@

.PHONY: all
