#!/usr/bin/env bash
# Installs what is missing for the purposes named, and removes nothing.
#
#     scripts/setup.sh [scan] [stack] [demo] [tools] [tests] [chaos] [bench]
#
# With none, it only makes sure of uv.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/system.sh

OLDEST_UV=0.14
PYTHON=python$(<.python-version)

has_java() { [[ $("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1) == *'version "25'* ]]; }

has_uv() {
    local version
    version=$(scripts/uv.sh --version) || return
    printf '%s\n' "uv $OLDEST_UV" "$version" | sort --version-sort --check
}

# Where there is no such Python, uv fetches one that has them.
has_python_headers() {
    has "$PYTHON" || return 0
    "$PYTHON" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
}

# The MySQL provider's driver is built from source.
need_airflow() {
    need "a C compiler" "gcc" has cc
    need "the C library's headers" "libc6-dev" cc -E -include stdio.h -x c /dev/null
    need "Python's headers" "$PYTHON-dev" has_python_headers
    need "pkg-config" "pkg-config" has pkg-config
    need "MariaDB's or MySQL's client headers" "libmariadb-dev" has mariadb_config mysql_config
    extras=(--all-extras)
}

need_nginx() {
    need "nginx" "nginx" has nginx
    need "nginx's Lua module" "libnginx-mod-http-lua" \
        has_file /usr/lib/nginx/modules/ngx_http_lua_module.so
    need "Lua's Redis client" "lua-nginx-redis" has_file /usr/share/lua/5.1/nginx/redis.lua
    need "Lua's JSON library" "lua-cjson" has_file '/usr/lib/*/lua/5.1/cjson.so'
}

has_file() { compgen -G "$1"; }

has_compose() { has docker-compose || docker compose version; }

jars=
extras=()
groups=(--no-dev)
for purpose in "$@"; do
    case $purpose in
    scan)
        need "Java 25${JAVA_HOME:+ in JAVA_HOME}, from your system or adoptium.net" \
            "openjdk-25-jre-headless temurin-25-jre" has_java
        need "ps, for Spark's launcher" "procps" has ps
        ;;
    stack)
        need_airflow
        need "the MariaDB server" "mariadb-server" has mariadbd
        need "the Redis server" "redis-server" has redis-server
        jars=yes
        ;;
    demo) need_nginx ;;
    tools)
        need_airflow # mypy reads its types.
        groups=()
        ;;
    tests)
        need "Chromium" "chromium chromium-browser" has chromium chromium-browser
        need "git" "git" has git
        need "GoAccess" "goaccess" has goaccess
        need "socat" "socat" has socat
        need "Compose" "docker-compose-v2 docker-compose" has_compose
        need "OpenSSL" "openssl" has openssl
        need_nginx
        ;;
    chaos)
        need "unshare" "util-linux" has unshare
        need "ip" "iproute2" has ip
        ;;
    bench)
        need "GoAccess" "goaccess" has goaccess
        need "wrk" "wrk" has wrk
        need_nginx
        ;;
    *) fail "setup.sh knows no purpose called $purpose" ;;
    esac
done

has_uv &>/dev/null ||
    need "Python 3 with venv, to install uv" "python3-venv" python3 -c 'import ensurepip'
install_missing

if ! has_uv &>/dev/null; then
    echo "Installing uv from PyPI into .tools/"
    python3 -m venv .tools
    .tools/bin/pip install --quiet --disable-pip-version-check "uv>=$OLDEST_UV"
fi

(($#)) || exit 0
[[ -d .venv ]] || echo "Installing Python packages into .venv/, which takes a minute or two"
# --inexact keeps other packages: removing pyspark-client would also delete files of pyspark.
scripts/uv.sh sync --quiet --frozen --inexact ${extras[@]+"${extras[@]}"} ${groups[@]+"${groups[@]}"} ||
    fail "uv could not install the Python packages; its message is above." \
        "If it found no Python and could not download one, install $PYTHON."

[[ $jars ]] || exit 0
.venv/bin/python -m crawlwall.jars
.venv/bin/python -m crawlwall_jobs.warm_up || echo "Jobs will start without it."
