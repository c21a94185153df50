# All that building Assay needs, without root. docs/install.md has the commands.
name: assay
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler # brings libiberty too
  - fortran-compiler
  - binutils
  - cmake >=3.18
  - make
  - pkg-config
  - elfutils
  - glib >=2.66
  - jansson
  - libcapstone
  - liblzma-devel
  - libseccomp >=2.5
  - ncurses
  - protobuf-c
  - zlib
