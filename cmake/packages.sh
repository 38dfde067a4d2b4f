# shellcheck shell=bash
# Installs Debian or Ubuntu packages, for the quick start and for CI.

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
    (($# > 0)) || return 0
    if ! command -v apt-get >/dev/null || { ((EUID != 0)) && ! command -v sudo >/dev/null; }; then
        echo "Please install these packages, or your system's equivalents: $*" >&2
        return 1
    fi
    echo "Installing what is missing: $*"
    # One unreachable source fails the update, and yet the others may have all that is needed.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@"
}
