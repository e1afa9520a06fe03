# Sourced by setup.sh: finds out which system packages are missing, and installs them with apt.

missing=()
missing_packages=()
missing_checks=()

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# has PROGRAM...: whether any of them is installed. Debian keeps servers off a user's PATH.
has() {
    local program
    for program in "$@"; do
        command -v "$program" || [[ -x /usr/sbin/$program ]] && return
    done
}

# need WHAT PACKAGES CHECK...: PACKAGES are Debian's or Ubuntu's names for it, the best first.
need() {
    local what=$1 packages=$2
    shift 2
    if ! "$@" &>/dev/null && [[ " ${missing_packages[*]-} " != *" $packages "* ]]; then
        missing+=("$what")
        missing_packages+=("$packages")
        missing_checks+=("$(printf '%q ' "$@")")
    fi
}

install_missing() {
    ((${#missing[@]})) || return 0
    local index answer sudo=() packages=()

    echo "Missing:"
    for index in "${!missing[@]}"; do
        echo "  ${missing[index]} (Debian's package: ${missing_packages[index]// / or })"
    done

    has apt-get >/dev/null ||
        fail "Install these with your system's package manager, such as brew, dnf or pacman," \
            "and run this again."
    if (($(id -u) != 0)); then
        has sudo >/dev/null || fail "Have root install these with apt-get, and run this again."
        printf 'Install them with sudo apt-get? [y/N] '
        read -r answer || answer=
        [[ $answer == [yY]* ]] || fail "" "Nothing was installed. Install them, and run this again."
        sudo=(sudo)
    fi

    # One broken third-party source fails the update, though the packages may well be there.
    "${sudo[@]}" apt-get update -qq || true
    for index in "${!missing[@]}"; do
        packages+=("$(first_available ${missing_packages[index]})") ||
            fail "apt offers no ${missing_packages[index]// / or }. Install ${missing[index]}."
    done
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends --no-remove "${packages[@]}" </dev/null

    for index in "${!missing[@]}"; do
        eval "${missing_checks[index]}" &>/dev/null ||
            fail "${packages[index]} is installed, but this is still missing: ${missing[index]}." \
                "Another version may come first on PATH or in JAVA_HOME."
    done
}

first_available() {
    local package
    for package in "$@"; do
        if [[ $(LC_ALL=C apt-cache policy "$package") == *Candidate:\ [0-9]* ]]; then
            echo "$package"
            return
        fi
    done
    return 1
}
