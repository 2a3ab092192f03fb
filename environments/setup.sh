# shellcheck shell=bash
# Installs the pinned conda-forge environments of this folder into the user's cache, and builds with them. Source it.

environments=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${DETR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/detr-cpp}

say() { printf '%s\n' "$*" >&2; }
fail() { say "error: $*"; exit 1; }

fetch_micromamba() {
  local platform url
  case $(uname -m) in
    x86_64) platform=linux-64 ;;
    *) fail "the pinned environment is for x86-64 Linux, not $(uname -m). Use plain CMake: docs/building.md." ;;
  esac
  url=https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0/micromamba-$platform
  say "Found no micromamba, mamba or conda. Getting micromamba from its makers: $url"
  mkdir -p "$cache/bin"
  if command -v curl >/dev/null; then
    curl -fsSL --retry 3 -o "$cache/bin/micromamba.partial" "$url"
  else
    wget -q -O "$cache/bin/micromamba.partial" "$url"
  fi || fail "could not download micromamba. Install micromamba, mamba or conda, and run this again."
  chmod +x "$cache/bin/micromamba.partial"
  mv "$cache/bin/micromamba.partial" "$cache/bin/micromamba"
}

package_manager() {
  local program
  for program in micromamba mamba conda "$cache/bin/micromamba"; do
    if command -v "$program"; then return; fi
  done
  fetch_micromamba
  echo "$cache/bin/micromamba"
}

# environment NAME [MORE ...]: prints the prefix that holds the packages of NAME.txt, MORE.txt and NAME-pip.txt.
# The prefix is named by the lists' content, so a changed pin never alters what an older build links to.
environment() {
  local name packages prefix manager wheels=$environments/$1-pip.txt
  mapfile -t packages < <(for name; do grep -v '^#' "$environments/$name.txt"; done)
  prefix=$cache/$1-$({ printf '%s\n' "${packages[@]}" && [ ! -e "$wheels" ] || cat "$wheels"; } | sha256sum | cut -c1-10)
  mkdir -p "$cache"
  (
    flock 9
    [ -e "$prefix/.complete" ] && exit
    manager=$(package_manager) || exit 1
    say "Installing the $1 environment into $prefix"
    rm -rf "$prefix"
    # The override lets the CUDA packages install on a machine that has no driver.
    CONDA_OVERRIDE_CUDA=13.0 "$manager" create --yes --quiet --prefix "$prefix" \
      --override-channels --channel conda-forge "${packages[@]}" >&2 ||
      fail "$manager could not install the $1 environment. Check the network and free space in $cache."
    if [ -e "$wheels" ]; then
      "$prefix/bin/python" -m pip install --quiet --root-user-action=ignore --no-deps --requirement "$wheels" >&2 ||
        fail "pip could not install the packages of $wheels."
    fi
    touch "$prefix/.complete"
  ) 9>"$cache/lock" || exit 1
  echo "$prefix"
}

# Prints cpu or cuda. CUDA 13 needs driver 580 or later.
chosen_device() {
  local driver
  if [[ -n ${DETR_DEVICE:-} ]]; then
    [[ $DETR_DEVICE == cpu || $DETR_DEVICE == cuda ]] || fail "DETR_DEVICE is \"$DETR_DEVICE\"; expected cpu or cuda."
    echo "$DETR_DEVICE"
    return
  fi
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | head -n 1) || true
  if [[ ! $driver =~ ^[0-9]+\. ]]; then
    echo cpu
  elif ((${driver%%.*} >= 580)); then
    echo cuda
  else
    say "NVIDIA driver $driver is older than the 580 that CUDA 13 needs: building for the CPU."
    echo cpu
  fi
}

# A compiler that reads libtorch's headers takes up to 1.5 GB.
compilers_at_once() {
  [[ -z ${DETR_JOBS:-} ]] || { echo "$DETR_JOBS" && return; }
  awk -v cores="$(nproc)" '/^MemAvailable/ { n = int($2 / 1500000); print (n < 1 ? 1 : n < cores ? n : cores) }' \
    /proc/meminfo
}

# use_environment PREFIX DEVICE: puts its programs on the PATH, and leaves CMake's options for its compilers in $toolchain.
use_environment() {
  local compiler=$1/bin/x86_64-conda-linux-gnu
  export PATH=$1/bin:$PATH CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
  toolchain=(-G Ninja -DCMAKE_C_COMPILER="$compiler-gcc" -DCMAKE_CXX_COMPILER="$compiler-g++"
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  [[ $2 == cpu ]] || toolchain+=(-DCMAKE_CUDA_COMPILER="$1/bin/nvcc" -DCMAKE_CUDA_COMPILER_LAUNCHER=ccache
    -DCMAKE_CUDA_HOST_COMPILER="$compiler-g++")
}
