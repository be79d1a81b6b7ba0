# What scripts/demo and scripts/test share. Each function does nothing where its part is already there.

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.tools
venv=$root/.venv
PATH=$tools/node_modules/.bin:$PATH:$tools/bin
# Without compiled bytecode, every start of Towline takes seconds longer.
unset PYTHONDONTWRITEBYTECODE

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 2; }
has() { command -v "$1" >/dev/null 2>&1; }

# Shows a command's output only if it fails.
quietly() {
    output=$("$@" 2>&1) || { printf '%s\n' "$output" | tail -n 20 >&2; return 1; }
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; elif [ -t 0 ]; then sudo "$@"; else sudo -n "$@"; fi
}

# from_apt PACKAGE...
from_apt() {
    has apt-get && { [ "$(id -u)" = 0 ] || has sudo; } || return 1
    say "Installing $* with apt"
    [ -n "${apt_is_fresh:-}" ] || quietly as_root apt-get update || true
    apt_is_fresh=yes
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

# from_conda FOLDER PACKAGE [PROGRAM]: installs under .tools, and links the program into .tools/bin.
from_conda() {
    has micromamba || return 1
    say "Installing $2 from conda-forge into .tools/$1"
    rm -rf "${tools:?}/$1"
    quietly micromamba create -y -p "$tools/$1" --override-channels -c conda-forge "$2" || return 1
    [ -z "${3:-}" ] || { mkdir -p "$tools/bin" && ln -sf "../$1/bin/$3" "$tools/bin/$3"; }
}

# from_npm FOLDER PACKAGE@VERSION...
from_npm() {
    folder=$1
    shift
    [ "$(cat "$folder/node_modules/.provided" 2>/dev/null)" != "$*" ] || return 0
    has npm || die "npm is missing. Install Node.js, which brings it."
    say "Installing $* with npm"
    mkdir -p "$folder"
    quietly npm install --prefix "$folder" --save-exact --no-audit --no-fund "$@" &&
        echo "$*" >"$folder/node_modules/.provided"
}

# The versions are those that the source pins.
pinned_in() { grep -o '@[a-z-]*/[a-z-]*@[0-9][0-9.]*[0-9]' "$root/src/towline/agents/$1" | sort -u; }

make_venv() {
    for python in python3 python3.14 python3.13 python3.12 python3.11 ''; do
        [ -n "$python" ] || die "Towline needs Python 3.11 or later on PATH."
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    "$python" -c 'import ensurepip' 2>/dev/null || from_apt "$python-venv" ||
        die "$python cannot make virtual environments. Install its venv package, such as $python-venv."
    "$python" -m venv "$venv"
}

# python_packages [EXTRA]
python_packages() {
    wanted=$({ echo "$root"; cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum)
    stamp=$venv/.provided${1:+-$1}
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        say "Installing Towline and its libraries into .venv"
        "$venv/bin/python" -c 'import pip' 2>/dev/null || make_venv
        quietly "$venv/bin/python" -m pip install -c "$root/constraints.txt" -e "$root${1:+[$1]}" ||
            die "pip could not install them. Mend what it reports, or delete .venv and try again."
        echo "$wanted" | tee "$venv/.provided" >"$stamp"
    fi
    "$venv/bin/python" -m compileall -q "$root/src"
}

# required PROGRAM PACKAGE
required() {
    has "$1" || from_apt "$2" || from_conda "$2" "$2" "$1" ||
        die "$2 is missing. Install it with your package manager, as in: sudo apt-get install $2"
}

provide_the_main_job() {
    has git || die "git is missing. Install git 2.38 or later."
    [ "$(uname)" = Linux ] || die "The sandbox needs Linux. On macOS: brew install lima && limactl start && lima"
    required bwrap bubblewrap
    required rg ripgrep
    python_packages "$@"
    from_npm "$tools" "$(pinned_in opencode/program.py)" || die "npm could not install OpenCode."
}
