#!/usr/bin/env bash
# Checks the device headers with nothing but an include path.
#
#     headers.sh INCLUDE_FOLDER WORK_FOLDER run|build COMPILER [OPTIONS...]
#
# The compiler's options must make it read .hip files, and turn on its warnings.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
include=$1 work=$2 goal=$3
shift 3
compile=("$@" -I "$include")

# Every macro and global name that files under $include give a translation unit.
names_declared() {
    "${compile[@]}" -E "$1" -o "$work/preprocessed"
    awk -v folder="\"$include/" '/^# [0-9]/ { ours = index($3, folder) == 1; next } ours' \
        "$work/preprocessed" >"$work/declarations"
    ctags -f - --language-force=C++ --kinds-C++=+px --fields=sZ --excmd=number \
        --extras=-'{anonymous}' -I __attribute__+,__launch_bounds__+,alignas+ "$work/declarations" |
        awk '$4 == "" || $4 ~ /^scope:enum:[^:]*$/ { print $1 }'

    "${compile[@]}" -M "$1" | tr -s '\\ ' '\n' | grep "^$include/" |
        xargs sed -En 's/^ *# *define +([A-Za-z0-9_]+).*/\1/p'
}

# The emulator has to supply HIP's kernel language. On amd, ROCm needs its own macro defined.
names_leaked() {
    names_declared "$1" | sort -u | sed -E '/^(oriel$|oriel_|ORIEL_)/d' |
        sed -E '/^(__[a-z_]+__|__syncthreads|dim3|(thread|block)Idx|(block|grid)Dim)$/d' |
        sed '/^__HIP_PLATFORM_AMD__$/d' | xargs
}

the_check_of_names_catches_each_kind_of_leak() {
    local include=$work/leaky leaked
    local compile=("${compile[@]}" -I "$include")
    mkdir -p "$include"
    printf '%s\n' '#define A 1' 'enum { b };' 'struct c { int member; };' 'int d();' \
        'typedef int e;' 'namespace oriel { int inside; }' >"$include/leaky.h"
    echo '#include <leaky.h>' >"$work/leaky.hip"
    leaked=$(LC_ALL=C names_leaked "$work/leaky.hip")
    [[ $leaked == "A b c d e" ]] || ! echo "It found: $leaked"
}

the_headers_leak_no_unprefixed_name() {
    local leaked
    leaked=$(names_leaked "$here/headers/second.hip")
    [[ -z $leaked ]] || ! echo "Leaked: $leaked"
}

two_translation_units_make_one_program_beside_the_users_runtime() {
    "${compile[@]}" "$here"/headers/{first,second}.hip -o "$work/two_units"
    [[ $goal == build ]] || "$work/two_units"
}

mkdir -p "$work"
for rule in two_translation_units_make_one_program_beside_the_users_runtime \
    the_check_of_names_catches_each_kind_of_leak the_headers_leak_no_unprefixed_name; do
    echo "${compile[0]}: $rule"
    "$rule"
done
