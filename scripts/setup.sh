# shellcheck shell=bash
# Set-up shared by scripts/rocmerge, scripts/test and .ci/run. It writes only to standard error, and never reads
# standard input.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this
build_packages=(gcc libc6-dev meson ninja-build pkg-config libcsv-dev libjansson-dev libsqlite3-dev zlib1g-dev libisal-dev
    libzstd-dev libarchive-dev liblzma-dev libbz2-dev libyaml-dev)

# install_packages NAME...: installs those that are missing. Without dpkg, Meson names whatever it lacks.
install_packages() {
    command -v dpkg-query >/dev/null || return 0
    local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    for name in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$name" 2>/dev/null) == *[ih]i* ]] || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing ${missing[*]}" >&2
    # One broken repository fails the update, yet seldom the installation.
    "${apt[@]}" update </dev/null >&2 || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" </dev/null >&2
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# build DIR TARGET [MESON_OPTION]...: brings TARGET up to date. The lock lets the ranks of one job start together.
build() (
    local dir=$1 target=$2
    shift 2
    mkdir -p "$dir"
    exec 9>"$dir/.lock"
    flock 9
    if [[ ! -f $dir/build.ninja ]]; then
        echo "Building in $dir" >&2
        quietly meson setup "$@" "$dir" "$root" || exit
    elif (($#)); then
        quietly meson configure "$@" "$dir" || exit
    fi
    quietly ninja -C "$dir" "$target"
)
