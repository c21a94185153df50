#!/usr/bin/env bash
# Usage: make-pages.sh ASSAY FOLDER
# Fills FOLDER with assay.1 and a page for each command, all from what --help prints.
set -euo pipefail
assay=${1:?name the assay program} folder=${2:?name a folder}
here=$(dirname "$0")
version=$("$assay" --version)

# page NAME SUMMARY, from the help on stdin.
page() {
    NAME=$1 SUMMARY=$2 VERSION=$version awk -f "$here/page.awk"
}

mkdir -p "$folder"
rm -f "$folder"/assay*.1
commands=$("$assay" --help | sed -n '/^Commands:/,/^$/s/^  //p')
while read -r command summary; do
    {
        "$assay" "$command" --help | page "assay-$command" "${summary,}"
        printf '%s\n' '.SH "SEE ALSO"' '.BR assay (1)'
    } >"$folder/assay-$command.1"
done <<<"$commands"

# Last and by renaming, since the build takes this page as the sign that all are there.
{
    "$assay" --help | page assay "tell where a program's time and memory went"
    cat "$here/assay.roff"
    sed -e 's/ .*/ (1),/' -e 's/^/.BR assay\\-/' -e '$s/,$//' <<<"$commands"
} >"$folder/assay.new"
mv "$folder/assay.new" "$folder/assay.1"
