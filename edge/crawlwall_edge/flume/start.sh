#!/usr/bin/env bash
# Runs Apache Flume in the foreground. It needs Java 17 or 21.
#
#     start [STATE_FOLDER]
#
# The state folder holds the buffer, and how far each log was read. Keep it across upgrades.
set -eu
shopt -s nullglob
umask 077
export LC_ALL=C.UTF-8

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

# catch_up CATEGORY PATH: Flume would never read the end of a log that was renamed while it was down.
catch_up() {
    local positions=positions/$1.json rotated inode
    [[ -f $positions && $2 != *\** ]] || return 0
    for rotated in "$2"[._-]*; do
        [[ $rotated =~ \.(gz|bz2|xz|zst|zip)$ || $rotated -ef $2 ]] && continue
        inode=$(stat -c %i "$rotated")
        if [[ $(<"$positions") =~ \"inode\":$inode,\"pos\":([0-9]+) ]]; then
            tail -c "+$((BASH_REMATCH[1] + 1))" "$rotated" | draft "$1" && enqueue
            echo '[]' | tee "$positions" >"$positions.kept"
        fi
    done
}

# aliases PATH: as alternatives of a regular expression, the links among a pattern's files that
# lead to another of them. Flume would send a file with two names again at every look.
aliases() {
    local name=${1##*/} link file matches=()
    for file in "${1%/*}"/"${name%%\**}"*"${name##*\*}"; do matches+=("$file"); done
    for link in "${matches[@]}"; do
        [[ -L $link ]] || continue
        for file in "${matches[@]}"; do
            [[ -L $file || ! $file -ef $link ]] || printf '|\\Q%s\\E' "${link##*/}"
        done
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
ALIASES=
for index in "${!paths[@]}"; do
    catch_up "${categories[index]}" "${paths[index]}"
    [[ ${categories[index]} != events ]] || events=${paths[index]%/*}
    [[ ${paths[index]} != *\** ]] || ALIASES+=$(aliases "${paths[index]}")
done
[[ -z $spool ]] || mkdir -p "$spool"/sending

# Beside Flume, which takes over this script's process id, and for as long as it runs.
(
    set +e
    declare -A kept
    while kill -0 $$ 2>/dev/null; do
        keep_positions
        [[ -z $spool ]] || take_spool
        sent=(queue/*/)
        ((${#sent[@]} == 0)) || rmdir --ignore-fail-on-non-empty "${sent[@]}"
        sleep 1
    done
) &

echo $$ >pid
export ALIASES="(?!)$ALIASES" SHIPPING_HOST=${HOSTNAME,,}
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -Xms32m -Xmx512m "${java_options[@]}" \
    -Dlog4j2.configurationFile=bundle/log4j2.properties -cp 'bundle/jars/*' \
    org.apache.flume.node.Application --name crawlwall --no-reload-conf \
    --conf-file bundle/flume.properties
