#!/usr/bin/env bash
# Usage: run.sh [deb] [clone] [conda]; by default the first two.
# Builds a clone of the last commit, installs it in each of these ways, deletes the clone, and uses
# what is left. `deb` installs a package on this machine and removes it; `conda` needs micromamba.
set -euo pipefail
root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
jobs=${JOBS:-$(nproc)}
scratch=$(mktemp -d -t assay-install-XXXXXX)
chmod 755 "$scratch"
clone="$scratch/the clone"
unset MAKEFLAGS # the clone is built as a user would, whatever our own make was given
as_root=()
((EUID == 0)) || as_root=(sudo)
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300)
has_installed_deb=false

remove_deb() {
    if $has_installed_deb; then
        has_installed_deb=false
        "${apt[@]}" purge assay >/dev/null
    fi
}
trap 'remove_deb; rm -rf "$scratch"' EXIT

die() {
    echo "test-install: $*" >&2
    exit 1
}

# quietly COMMAND...: shows its output only if it fails.
quietly() {
    "$@" >"$scratch/log" 2>&1 || die "failed: $*"$'\n'"$(tail -n 40 "$scratch/log")"
}

# use PREFIX [VARIABLE=VALUE...]: as this user and, if that is root, as an ordinary one too.
use() {
    local users=("$(id -un)") user folder become
    ((EUID != 0)) || users+=(nobody)
    for user in "${users[@]}"; do
        folder=$(mktemp -d "$scratch/use-XXXXXX")
        cp -r "$root"/tests/{programs/installed,install/use.sh} \
            "$root/bench/workloads/in.imbalanced" "$folder"
        become=()
        if [[ $user == nobody ]]; then
            chown -R nobody "$folder"
            become=(runuser -u nobody --)
        fi
        quietly "${become[@]}" env -i -C "$folder" HOME="$folder" PATH=/usr/bin:/bin "${@:2}" \
            ./use.sh "$1"
        echo "test-install: $way works for $user: $(tail -n 1 "$scratch/log")"
    done
}

way_deb() {
    ! dpkg-query --status assay &>/dev/null || die "remove the package assay first"
    quietly make -C "$clone" JOBS="$jobs" package
    mv "$clone"/build/packages/assay*.{deb,tar.gz} "$scratch"
    rm -rf "$clone"
    has_installed_deb=true
    quietly "${apt[@]}" install --no-install-recommends "$scratch"/assay*.deb
    use /usr
    remove_deb
    [[ ! -e /usr/bin/assay && ! -e /usr/lib/assay ]] || die "the package left files behind"

    way=tarball
    mkdir "$scratch/unpacked"
    tar -xf "$scratch"/assay*.tar.gz -C "$scratch/unpacked" --strip-components=1
    use "$scratch/unpacked"
}

# build_and_move [WRAPPER...]
build_and_move() {
    quietly "$@" make -C "$clone" JOBS="$jobs"
    quietly "$@" cmake --install "$clone/build" --prefix "$scratch/first"
    rm -rf "$clone"
    mv "$scratch/first" "$scratch/from $way"
}

way_clone() {
    build_and_move
    use "$scratch/from $way"
}

way_conda() {
    quietly micromamba create --yes --prefix "$scratch/env" --file "$clone/packaging/environment.yml"
    build_and_move micromamba run --prefix "$scratch/env"
    use "$scratch/from $way" FC="$scratch/env/bin/gfortran"
}

(($#)) || set -- deb clone
for way in "$@"; do
    declare -F "way_$way" >/dev/null || die "there is no way '$way'; choose from deb, clone and conda"
done
for way in "$@"; do
    quietly git clone --depth 1 "file://$root" "$clone"
    "way_$way"
done
