# shellcheck shell=bash
# Makes .deb packages. Each is a tree at "$(tree_of NAME)", which make_deb completes and packs.

# shellcheck source=packaging/stage.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/stage.sh"

maintainer="${DEBFULLNAME:-The rocmerge maintainers} <${DEBEMAIL:-rocmerge@example.org}>"

# Debian's hardening, for a build folder that is set up afterwards. Its -O2 would override our -O3.
export_debian_flags() {
    eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all DEB_CFLAGS_MAINT_STRIP='-g -O2' dpkg-buildflags --export=sh)"
}

tree_of() {
    echo "$scratch/debian/$1"
}

write_changelog() {
    cat <<END
rocmerge ($version) unstable; urgency=medium

  * Release $version. README.md and docs/ of the package rocmerge describe it.

 -- $maintainer  $(date -uRd "@$SOURCE_DATE_EPOCH")
END
}

write_copyright() {
    cat <<END
Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/
Upstream-Name: rocmerge

Files: *
Copyright: $(sed -n 's/^Copyright (c) //p' "$root/LICENSE")
License: Expat
$(sed -n '/^Permission/,$ { s/^$/./; s/^/ /; p }' "$root/LICENSE")
END
}

# libraries_needed PROGRAM...: as the field Depends has them. dpkg-shlibdeps wants to run in a source package.
libraries_needed() (
    cd "$scratch" || exit
    echo 'Source: rocmerge' >debian/control
    # Three libraries are loaded only when they are needed. The same code, linked, shows which versions those must be.
    cc -shared -fPIC -I"$root/src" -o "$1.late.so" "$root/src/io/late_libraries.c" -larchive -lbz2 -llzma
    dpkg-shlibdeps -O "$@" "$1.late.so" | sed 's/^shlibs:Depends=//'
    rm "$1.late.so"
)

# make_deb NAME <FIELDS: packs the tree, whose compiled program is usr/bin/NAME, and prints the package's path. FIELDS
# are the last lines of its control file, among them Description.
make_deb() (
    local name=$1 documents=usr/share/doc/$1 architecture depends
    shopt -s inherit_errexit
    cd "$(tree_of "$name")" || exit
    strip --remove-section=.comment "usr/bin/$name"
    gzip -9n usr/share/man/man1/*
    [[ ! -d usr/share/zsh ]] || mv usr/share/zsh/site-functions usr/share/zsh/vendor-completions
    mkdir -p DEBIAN "$documents"
    rm -f "$documents/LICENSE"
    write_copyright >"$documents/copyright"
    write_changelog | gzip -9n >"$documents/changelog.gz"

    architecture=$(dpkg --print-architecture)
    depends=$(libraries_needed "$PWD/usr/bin/$name")
    cat /dev/fd/3 - >DEBIAN/control 3<<END
Package: $name
Source: rocmerge
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size usr | cut -f1)
Depends: $depends
Section: devel
Priority: optional
END
    find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums
    quietly dpkg-deb --root-owner-group --build . "$dist/${name}_${version}_$architecture.deb"
    echo "$dist/${name}_${version}_$architecture.deb"
)
