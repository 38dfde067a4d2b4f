#!/bin/sh
# Runs a Python script with an interpreter that has SciPy, or exits with ctest's code for a skip.
# Debian's packages are for the system's interpreter, which need not be the first on the path.
for python in python3 /usr/bin/python3; do
    if "$python" -c 'import scipy' 2>/dev/null; then
        exec "$python" -B "$@"
    fi
done
echo "Skipped: no Python with SciPy (Debian: python3-scipy)"
exit 77
