# ./run conda-package
package:
  name: detr-cpp
  version: 0.1.0

source:
  path: ..

build:
  script:
    - cmake -B build-conda -G Ninja ${CMAKE_ARGS} -DCMAKE_INSTALL_PREFIX=$PREFIX -DDETR_FONT_DIR=$PREFIX/fonts
      -DDETR_PDFIUM=$PREFIX/lib/python3.13/site-packages/pypdfium2_raw/libpdfium.so -DDETR_TESSERACT=$PREFIX/bin/tesseract
      -DDETR_ONNXRUNTIME=$PREFIX/lib/libonnxruntime.so.1
    - cmake --build build-conda --parallel $CPU_COUNT
    - cmake --install build-conda

requirements:
  build:
    - gxx_linux-64 14.4.*
    - sysroot_linux-64 2.28.*
    - cmake
    - ninja
  host:
    - libtorch ==2.10.0 cpu_mkl*
    - libopencv ==4.13.0 headless*
    - cereal
    - cli11
    - cpp-httplib
    - dlib-cpp 20.0.*
    - fmt 12.1.*
    - freetype
    - icu
    - libcrc32c
    - libcurl
    - libdeflate
    - libhwy 1.4.*
    - libiconv
    - libxml2-devel
    - libzip
    - nlohmann_json
    - onnxruntime-cpp 1.24.* *cpu
    - openmpi 5.0.*
    - openssl
    - pugixml
    - reproc-cpp
    - simdjson 4.6.*
    - yaml-cpp
  run:
    - libtorch ==2.10.0 cpu_mkl*
    - libopencv ==4.13.0 headless*
    - font-ttf-dejavu
    - font-ttf-opensans
    - font-ttf-ubuntu
    - onnxruntime-cpp 1.24.* *cpu
    - pypdfium2 5.13.* py313*
    - tesseract 5.5.*
    # What find_package(detr) looks for.
    - cereal
    - dlib-cpp 20.0.*
    - freetype
    - libxml2-devel
    - nlohmann_json

tests:
  - script:
      - detr data synth --out tables --count 20
      - detr train --config table --data tables --out run --steps 5
      - detr predict --model run tables/images
      - detr export --model run --to onnx --out model.onnx
      - detr predict --model model.onnx tables/images
      - detr extract tables/images --ocr always --format csv

about:
  summary: Trains and runs DETR-style detectors, first of all for table structure
  license: Apache-2.0
  license_file: LICENSE
