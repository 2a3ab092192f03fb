# shellcheck shell=bash
# What a GPU host without a network lacks, gathered into one folder. Source it.

# make_gpu_kit PREFIX PYTHON DATA KIT: PREFIX is the build's environment. With no DATA, tables are rendered.
make_gpu_kit() {
  local prefix=$1 python=$2 data=$3 kit=$4 partial
  partial=$kit.partial
  rm -rf "$partial"
  mkdir -p "$partial"
  (
    cd "$prefix" || exit
    cp -a --parents include/{CLI,fmt,gmock,gtest,hwy,nlohmann} lib/lib{fmt,gmock,gtest,hwy}*.so* \
      lib/cmake/{fmt,GTest,hwy} share/cmake/{CLI11,nlohmann_json} "$OLDPWD/$partial"
  )
  "$prefix/bin/x86_64-conda-linux-gnu-strip" -o "$partial/lib/libstdc++.so.6" "$prefix/lib/libstdc++.so.6"
  ln -s libstdc++.so.6 "$partial/lib/libstdc++.so"
  "$python" -m pip install --quiet --root-user-action=ignore --no-deps --no-compile --target "$partial/python" \
    "$(grep torch-hungarian environments/bench-pip.txt)"

  if [[ -z $data ]]; then
    build/bin/detr data synth --out "$partial/rendered" --count 600
  fi
  build/bin/pack_tables "${data:-$partial/rendered}" "$partial/tables.safetensors"
  rm -rf "$partial/rendered" "$kit"
  mv "$partial" "$kit"
}
