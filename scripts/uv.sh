#!/usr/bin/env bash
# Runs the uv that setup.sh put in .tools/, or else the one on PATH.
own="$(dirname "$0")/../.tools/bin/uv"
if [[ -x $own ]]; then
    exec "$own" "$@"
fi
exec uv "$@"
