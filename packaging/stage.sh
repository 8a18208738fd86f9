# shellcheck shell=bash
# What the scripts that make packages share.

# shellcheck source=scripts/setup.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../scripts/setup.sh"

umask 022
dist=$(realpath -m "${ROCMERGE_DIST:-$root/dist}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The same commit gives the same bytes.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# stage BUILD_DIR PREFIX [MPI_PREFIX]: installs as if the build had been given this prefix, with the documentation. The
# files of rocmerge-mpi go to the other prefix, if there is one. Sets `version`.
stage() {
    local program
    quietly env DESTDIR="$scratch/installed" meson install -C "$1" --no-rebuild
    program=$(find "$scratch/installed" -path '*/bin/rocmerge')
    mkdir -p "$(dirname "$2")" "$dist"
    mv "${program%/bin/rocmerge}" "$2"
    if [[ ${3-} ]]; then
        mkdir -p "$3"
        (cd "$2" && find . -type f -name '*rocmerge-mpi*' -exec cp --parents -t "$3" {} +)
    fi
    find "$2" -type f -name '*rocmerge-mpi*' -delete
    mkdir -p "$2/share/doc/rocmerge"
    cp -r "$root/README.md" "$root/LICENSE" "$root/docs" "$2/share/doc/rocmerge"
    chmod -R u=rwX,go=rX "$2"
    # shellcheck disable=SC2034
    read -r _ version _ <<<"$("$2/bin/rocmerge" --version)"
}
