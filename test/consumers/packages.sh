#!/usr/bin/env bash
# Takes Oriel into another project in each of the ways that docs/embedding.md gives.
#
#     packages.sh BUILD_FOLDER WORK_FOLDER
#
# The first is a finished, shared build for the cpu platform. Its moved installation is left in
# WORK_FOLDER/prefix.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
built=$(realpath "$1") work=$(realpath -m "$2")
prefix=$work/prefix

# Builds the project in folder $2 as $work/$1, unoptimised and for one type, to be quick.
build() {
    local folder=$work/$1 source=$2
    shift 2
    cmake -S "$source" -B "$folder" -G Ninja --log-level=WARNING --no-warn-unused-cli \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_{C,CXX}_FLAGS_DEBUG=-O0 -DORIEL_PLATFORM=cpu \
        -DORIEL_TYPES=f64 "$@" >/dev/null
    cmake --build "$folder" -- --quiet
}

# Installs build $1 somewhere else, and then moves the tree to $2.
install_moved() {
    cmake --install "$1" --prefix "$work/first_place" >/dev/null
    mv "$work/first_place" "$2"
}

# Makes $work/repository, whose one commit is the working tree.
commit_working_tree() {
    local git=(git -C "$work/repository" -c user.name=test -c user.email=test@localhost)
    mkdir "$work/repository"
    cp -R "$root"/{.gitattributes,CMakeLists.txt,LICENSE,README.md} \
        "$root"/{cmake,device,docs,example,grid,include,test} "$work/repository"
    "${git[@]}" init --quiet --initial-branch=main
    "${git[@]}" add .
    "${git[@]}" commit --quiet --message=Oriel
}

expect_find_package_pools() {
    build "package_of_${1##*/}" "$here/package" -DCMAKE_PREFIX_PATH="$1"
    "$work/package_of_${1##*/}/pool"
}

expect_pkg_config_pools() {
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$1/lib/pkgconfig pkg-config --cflags --libs oriel)
    gcc -std=c99 -pedantic-errors -Wall -Wextra -Werror "$here/pool.c" "${flags[@]}" -o "$work/pool"
    LD_LIBRARY_PATH=$1/lib "$work/pool"
}

an_installed_tree_can_be_moved() {
    install_moved "$built" "$prefix"
    [[ -z $(find "$prefix/include" -type l) ]]
    if grep -rlF -e "$root" -e "$built" -e first_place "$prefix"/lib/{cmake,pkgconfig}; then
        return 1
    fi
    ldd "$prefix/bin/pool3d_fwd" | grep "liboriel\.so\.[0-9]* => $prefix/" >/dev/null
    "$prefix/bin/pool3d_fwd" --shape 8,8,8 >/dev/null
}

the_shared_library_exports_the_api_and_nothing_else() {
    diff <(sed -En 's/^ORIEL_API .*(oriel_[a-z_]+)\(.*/\1/p' "$prefix/include/oriel/oriel.h" | sort) \
        <(nm --dynamic --defined-only --format=just-symbols "$prefix/lib/liboriel.so" | sort)
}

find_package_gives_a_program_that_pools() {
    expect_find_package_pools "$prefix"
}

pkg_config_gives_a_c99_program_that_pools() {
    expect_pkg_config_pools "$prefix"
}

a_cpack_archive_gives_a_program_that_pools() {
    cpack --config "$built/CPackConfig.cmake" -B "$work/archive" >/dev/null
    mkdir "$work/unpacked"
    tar -xf "$work"/archive/oriel-*.tar.gz -C "$work/unpacked" --strip-components=1
    expect_find_package_pools "$work/unpacked"
}

the_installed_examples_build_alone_and_give_right_results() {
    local program
    build examples "$prefix/share/oriel/example" -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_CXX_FLAGS="-Wall -Wextra -Werror"
    "$work/examples/bin/conv3d_fwd" --shape 8,8,8 >/dev/null
    for program in headers_only own_reducer own_epilogue own_window; do
        "$work/examples/bin/$program"
    done
}

add_subdirectory_gives_a_program_that_pools() {
    build subdirectory "$here/subproject" -DORIEL_FOLDER="$root"
    "$work/subdirectory/pool"
}

# This build is static, for the next rule to install.
fetch_content_gives_a_program_that_pools() {
    build fetched "$here/subproject" -DORIEL_URL="file://$work/repository" \
        -DBUILD_SHARED_LIBS=OFF -DORIEL_INSTALL=ON
    "$work/fetched/pool"
}

a_static_installation_links_into_a_c_program() {
    install_moved "$work/fetched" "$work/static"
    [[ -f $work/static/lib/liboriel.a && ! -e $work/static/lib/liboriel.so ]]
    expect_find_package_pools "$work/static"
    expect_pkg_config_pools "$work/static"
}

the_installed_manual_has_no_broken_link() {
    "$here/links.py" "$prefix/share/oriel"
}

# The tests that it runs need no type but f64.
a_checkout_as_git_makes_it_on_windows_builds_with_its_tests() {
    git clone --quiet -c core.symlinks=false -c core.autocrlf=true "$work"/{repository,checkout}
    [[ -f $work/checkout/include/oriel/device ]]
    "$work/checkout/cmake/quickstart.sh" --help >/dev/null
    build only_f64 "$work/checkout" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON
    ctest --test-dir "$work/only_f64" --tests-regex '^(cli_npy|platform)$' --no-tests=error --quiet
}

a_type_that_was_left_out_is_refused_by_name() {
    local program type message
    for program in pool3d_fwd conv3d_fwd; do
        "$work/only_f64/bin/$program" --shape 8,8,8 --dtype f64 >/dev/null
    done
    for type in f32 f16 bf16 u8; do
        message=$("$work/only_f64/bin/pool3d_fwd" --shape 8,8,8 --dtype $type 2>&1) && return 1
        [[ $message == *"without $type"*ORIEL_TYPES* ]] || ! echo "$message"
    done
}

mkdir "$work"
commit_working_tree
for rule in an_installed_tree_can_be_moved the_shared_library_exports_the_api_and_nothing_else \
    find_package_gives_a_program_that_pools pkg_config_gives_a_c99_program_that_pools \
    a_cpack_archive_gives_a_program_that_pools \
    the_installed_examples_build_alone_and_give_right_results \
    add_subdirectory_gives_a_program_that_pools fetch_content_gives_a_program_that_pools \
    a_static_installation_links_into_a_c_program the_installed_manual_has_no_broken_link \
    a_checkout_as_git_makes_it_on_windows_builds_with_its_tests \
    a_type_that_was_left_out_is_refused_by_name; do
    echo "$rule"
    "$rule"
done
