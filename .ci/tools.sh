# shellcheck shell=bash
# Sourced by the scripts beside it. Each need_* installs something once, outside the checkout.

CACHE=${SWIMLANE_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/swimlane-merge-ci}
OLDEST_GLIBC=2.17
OLDEST_PYTHON=3.9
OLDEST_RUST=1.94.0

die() {
  echo "error: $*" >&2
  exit 1
}

# need_folder NAME COMMAND...: has COMMAND fill $CACHE/NAME, unless that very command already did.
need_folder() {
  local dir=$CACHE/$1
  shift
  [[ -f $dir/.made-by && $(<"$dir/.made-by") == "$*" ]] && return
  rm -rf "$dir"
  mkdir -p "$CACHE"
  "$1" "$dir" "${@:2}"
  echo "$*" >"$dir/.made-by"
}

from_conda() {
  command -v micromamba >/dev/null || die "micromamba is needed on the PATH, to install ${*:2}"
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}"
}

# need_apt COMMAND PACKAGE
need_apt() {
  command -v "$1" >/dev/null && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "$2"
}

need_python_tools() {
  need_folder python-tools from_pypi maturin==1.16.0 mypy==2.5.0 pytest==9.2.0 ruff==0.17.8
}

need_ray() {
  need_folder ray from_pypi pytest==9.2.0 pytest-timeout ray==2.61.0
}

need_script_linters() {
  need_folder script-linters from_conda actionlint=1.7.12 shellcheck=0.11.0
}

need_oldest_python() {
  need_folder oldest-python from_conda "python=$OLDEST_PYTHON"
}

# The oldest Rust that we support, with linkers for both architectures against the oldest glibc.
need_toolchain() {
  need_folder toolchain from_conda \
    "rust=$OLDEST_RUST" "rust-std-aarch64-unknown-linux-gnu=$OLDEST_RUST" \
    gcc_linux-64 "sysroot_linux-64=$OLDEST_GLIBC" \
    gcc_linux-aarch64 "sysroot_linux-aarch64=$OLDEST_GLIBC"
  # These linkers would write their own folder into every binary as its RPATH.
  sed -i 's/%{!static:-rpath [^}]*}//' "$CACHE"/toolchain/lib/gcc/*/*/specs
}
