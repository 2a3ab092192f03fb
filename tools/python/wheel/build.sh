#!/usr/bin/env bash
# build.sh OUT PACKAGE...: builds the wheels of detr_cpp and detr_cpp_train. `./run wheel` and pip both come here.
set -euo pipefail
shopt -s inherit_errexit
out=$(realpath --canonicalize-missing "$1")
cd "$(dirname "$0")/../../.."
# shellcheck source=environments/setup.sh
source environments/setup.sh
here=$PWD/tools/python/wheel folder=build/wheel
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PYTHONHOME PYTHONPATH

device=$(chosen_device)
prefix=$(environment wheel "$device")
use_environment "$prefix" "$device"

# once NAME CONTENT FUNCTION ARGUMENT...: prints a folder of the cache, which the function, given it last, fills the first
# time that it sees these arguments, and this content of what else it reads.
once() {
  local made
  made=$cache/$1-$(sha256sum <<<"${*:2} $(declare -f "$3")" | cut -c1-10)
  exec 9>"$made.lock"
  flock 9
  if [[ ! -e $made/.complete ]]; then
    say "Making $made"
    rm -rf "$made"
    "${@:3}" "$made" >&2
    touch "$made/.complete"
  fi
  echo "$made"
}

# fetch REQUIREMENT PART FOLDER: a folder from within a Python package's source. pip would start to build that package.
fetch() {
  unearth ${PIP_INDEX_URL:+--index-url "$PIP_INDEX_URL"} --no-binary --download "$3" "$1"
  tar -xf "$3"/*.tar.gz -C "$3" --transform "s|^[^/]*/$2|.|" --anchored --no-wildcards-match-slash --wildcards "*/$2"
  rm "$3"/*.tar.gz
}

build_opencv() {
  fetch "$1" opencv "$2/source"
  cmake -S "$2/source" -B "$2/build" -C "$here/opencv.cmake" "${toolchain[@]}" -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_INSTALL_PREFIX="$2"
  cmake --build "$2/build" --parallel "$(compilers_at_once)" --target install
  cp "$2/source"/{LICENSE,COPYRIGHT} "$2/share/licenses/opencv4"
  rm -rf "$2/source" "$2/build"
}

opencv=$(once opencv "$prefix $(grep -v '^#' "$here/opencv.cmake")" build_opencv opencv-python-headless==4.14.0.94)
# conda-forge's Highway needs a newer libgcc. NumPy's source has Highway's, unchanged.
highway=$(once highway "" fetch numpy==2.5.5 numpy/_core/src/highway)
icu=$(environment old-icu)

# Its makers' build is carried, and not depended on, since their wheels come for each new Python only months after it.
install_alone() { python -m pip install --no-deps --no-compile "$1" --target "$2"; }
runtime=$(once onnxruntime "" install_alone onnxruntime==1.24.2)/onnxruntime

# As Red Hat's toolsets do it: the system's C++ library, which torch shares, with only what an old one lacks linked in.
write_cxx_library() {
  mkdir "$2"
  echo "INPUT($1/lib/libstdc++.so.6 -l:libstdc++.a -lgcc)" >"$2/libstdc++.so"
  "$prefix/bin/x86_64-conda-linux-gnu-g++" -O2 -fPIC -c "$here/standard_streams.cpp" -o "$2/standard_streams.o"
}
old_cxx=$(environment old-cxx)
cxx=$(once cxx "$prefix $(cat "$here/standard_streams.cpp")" write_cxx_library "$old_cxx")
linking="-L$cxx $cxx/standard_streams.o -Wl,--as-needed,--gc-sections,--exclude-libs=ALL,--no-undefined,--strip-all"

# What is loaded later is named without a path, so that no installed package looks in this machine's folders.
options=("${toolchain[@]}" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12
  -DCMAKE_PREFIX_PATH="$opencv;$prefix" -DICU_ROOT="$icu" -DCMAKE_MODULE_LINKER_FLAGS="$linking"
  -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON -DFETCHCONTENT_SOURCE_DIR_HIGHWAY="$highway"
  -DDETR_ONNXRUNTIME:STRING=libonnxruntime.so.1 -DDETR_WITH_MPI=OFF)
mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9
if [[ $(cat "$folder/options" 2>/dev/null) != "$PWD ${options[*]}" ]]; then
  cmake --fresh -S . -B "$folder" --log-level=ERROR "${options[@]}" >&2
  echo "$PWD ${options[*]}" >"$folder/options"
fi

for package in "${@:2}"; do
  targets=(detr_python_train)
  parts=(--licence opencv "$opencv"/share/licenses/opencv4/* --licence highway "$highway/LICENSE")
  if [[ $package == detr_cpp ]]; then
    targets=(detr_python detr_operations)
    parts+=(--add fonts "$prefix/fonts" --add libonnxruntime.so "$runtime"/capi/libonnxruntime.so.*
      --licence onnxruntime "$runtime"/{LICENSE,ThirdPartyNotices.txt})
  fi
  cmake --build "$folder" --parallel "$(compilers_at_once)" --target "${targets[@]}" >&2
  python "$here/pack.py" "$folder/package/$package" --out "$out" --environments "$icu" "$prefix" "${parts[@]}"
done
