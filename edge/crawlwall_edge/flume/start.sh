#!/usr/bin/env bash
# Runs Apache Flume in the foreground. It needs Java 25.
#
#     start [STATE_FOLDER]
#
# The state folder holds the buffer, and how far each log was read. Keep it across upgrades.
set -eu
shopt -s nullglob
umask 077
export LC_ALL=C.UTF-8

java=${JAVA_HOME:+$JAVA_HOME/bin/}java
[[ $("$java" -version 2>&1) == *'version "25'* ]] || {
    echo "Flume needs Java 25. Put it on PATH, or name it in JAVA_HOME." >&2
    exit 1
}

here=$(cd "$(dirname "$0")" && pwd)
source "$here/variables.sh"
state=${1:-${XDG_STATE_HOME:-$HOME/.local/state}/crawlwall/flume-$role}
mkdir -p "$state"/{positions,queue}
cd "$state"
exec 9>lock
flock --wait 10 9 || {
    echo "Another Flume is using $state" >&2
    exit 1
}
ln -sfn "$here" bundle
# Java unpacks native libraries there, and leaves them when it is killed.
rm -rf tmp && mkdir tmp

# draft CATEGORY, then enqueue: hands Flume the lines on standard input. Its spool source stops
# for good at a file that changes or a name that returns, and splits a long line into several,
# so it only ever gets a finished copy.
draft() {
    rm -rf queue/.draft && mkdir queue/.draft &&
        cut -b "-$cut_at" >"queue/.draft/$1" && sync "queue/.draft/$1"
}
enqueue() {
    mv queue/.draft "queue/$(date +%s%N)"
}

# Flume empties a position file before it rewrites it, and at times leaves it empty. A kill then
# would have every log sent again from its start.
keep_positions() {
    local file text
    for file in positions/*.json; do
        text=$(<"$file")
        if [[ $text == *] && $text != "${kept[$file]-}" ]]; then
            echo "$text" >positions/draft && mv positions/draft "$file.kept" && kept[$file]=$text
            [[ $file != positions/events.json ]] || tell_nginx 2>/dev/null
        fi
    done
}
# If Flume may write there, nginx can count the events that it removes before they were read.
tell_nginx() {
    install -T -m 644 positions/events.json.kept "$events/.read-by-flume" &&
        mv -T "$events/.read-by-flume" "$events/read-by-flume.json"
}
restore_positions() {
    local copy
    for copy in positions/*.kept; do
        [[ -f ${copy%.kept} && $(<"${copy%.kept}") == *] ]] || cp "$copy" "${copy%.kept}"
    done
}

# matches PATH: sets `files` to those that a log's path names.
matches() {
    local name=${1##*/}
    files=("$1")
    [[ $name != *\** ]] || files=("${1%/*}"/"${name%%\**}"*"${name##*\*}")
}

# send_rest CATEGORY FILE: queues what Flume has not read of a file that it was tailing.
send_rest() {
    local positions=positions/$1.json text inode size
    [[ -f $positions && -f $2 && -r $2 ]] || return 0
    text=$(<"$positions") inode=$(stat -Lc %i "$2") size=$(stat -Lc %s "$2")
    [[ $text =~ (\"inode\":$inode,\"pos\":)([0-9]+) ]] && ((BASH_REMATCH[2] < size)) || return 0
    tail -c "+$((BASH_REMATCH[2] + 1))" "$2" | head -c "$((size - BASH_REMATCH[2]))" | draft "$1"
    enqueue
    echo "${text/"${BASH_REMATCH[0]}"/"${BASH_REMATCH[1]}$size"}" | tee "$positions" >"$positions.kept"
}

# catch_up CATEGORY PATH: sends what Flume never would.
catch_up() {
    local file files
    # The end of a log that was renamed while Flume was down.
    for file in "$2"[._-]*; do
        [[ $file =~ \.(gz|bz2|xz|zst|zip)$ || $file -ef $2 ]] || send_rest "$1" "$file"
    done
    # It reads a line whole, so one that was too long for its heap would end it again.
    [[ -e out-of-memory ]] || return 0
    matches "$2"
    for file in "${files[@]}"; do send_rest "$1" "$file"; done
}

# Sets `aliases` to the links among a pattern's files that lead to another of them, as regular
# expressions. Flume would send a file with two names again at every look.
find_aliases() {
    local path link file files
    aliases=()
    for path in "${paths[@]}"; do
        matches "$path"
        for link in "${files[@]}"; do
            [[ -L $link ]] || continue
            for file in "${files[@]}"; do
                [[ -L $file || ! $file -ef $link ]] || aliases+=("\\Q${link##*/}\\E")
            done
        done
    done
}
stop_at_a_new_alias() {
    local alias
    find_aliases
    for alias in "${aliases[@]}"; do
        if [[ $ALIASES != *"$alias"* ]]; then
            echo "A new link gives a log two names. Start Flume again, and it will ignore it." >&2
            kill $$
        fi
    done
}

# A file counts as finished once it has not changed for 5 s. It moves to sending/, and from there
# to sent/ or failed/, so that a kill loses none.
take_spool() {
    local file category outcome
    find "$spool/" -maxdepth 1 -type f ! -name '.*' ! -name '*.tmp' ! -name '*.part' \
        ! -newerct '5 seconds ago' -exec mv --backup=numbered -t "$spool/sending" {} +
    for file in "$spool"/sending/*; do
        category=${file##*/}
        category=${category%%[!A-Za-z0-9_-]*}
        category=${category%%[_-][0-9]*}
        if (set -o pipefail && gzip -cdf <"$file" | draft "${category:-spool}") && enqueue; then
            outcome=sent
        else
            outcome=failed
            echo "Not sent, and moved to failed/: ${file@Q}" >&2
        fi
        # A file that stayed would be sent every second, so the spool is given up instead.
        mkdir -p "$spool/$outcome" && mv --backup=numbered -t "$spool/$outcome" "$file" || spool=
        keep_positions
        [[ $spool ]] && kill -0 $$ 2>/dev/null || return
    done
}

restore_positions
for index in "${!paths[@]}"; do
    catch_up "${categories[index]}" "${paths[index]}"
    [[ ${categories[index]} != events ]] || events=${paths[index]%/*}
done
rm -f out-of-memory
find_aliases
ALIASES=$(printf '|%s' "${aliases[@]}")
[[ -z $spool ]] || mkdir -p "$spool"/sending

# Beside Flume, which takes over this script's process id, and for as long as it runs.
(
    set +e
    declare -A kept
    while kill -0 $$ 2>/dev/null; do
        keep_positions
        stop_at_a_new_alias
        [[ -z $spool ]] || take_spool
        sent=(queue/*/)
        ((${#sent[@]} == 0)) || rmdir --ignore-fail-on-non-empty "${sent[@]}"
        sleep 1
    done
) &

echo $$ >pid
export ALIASES SHIPPING_HOST=${HOSTNAME,,}
exec "$java" -Xms32m -Xmx512m "${java_options[@]}" \
    -XX:OnOutOfMemoryError='touch out-of-memory' -Djava.io.tmpdir=tmp \
    -Dlog4j2.configurationFile=bundle/log4j2.properties -cp 'bundle/jars/*' \
    org.apache.flume.node.Application --name crawlwall --no-reload-conf \
    --conf-file bundle/flume.properties
