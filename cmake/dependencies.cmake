if(DETR_WITH_OPENCV)
  find_package(OpenCV 4 REQUIRED COMPONENTS core imgproc imgcodecs)
  find_package(cereal REQUIRED)
  find_package(CURL 7.85 REQUIRED)
  find_package(Freetype REQUIRED)
  find_package(ICU REQUIRED COMPONENTS uc i18n)
  find_package(libdeflate REQUIRED)
  find_package(LibXml2 REQUIRED)
  find_package(OpenSSL REQUIRED COMPONENTS Crypto)
  find_package(pugixml REQUIRED)
  find_package(reproc++ REQUIRED)
  find_package(simdjson REQUIRED)
  find_package(yaml-cpp 0.8 REQUIRED)
endif()
if(NOT DETR_KERNELS_ONLY)
  find_package(CLI11 REQUIRED)
  find_package(Crc32c REQUIRED)
  find_package(fmt 9 REQUIRED)
  find_package(libzip REQUIRED)
  find_package(nlohmann_json 3.12 REQUIRED)
  find_package(Threads REQUIRED)
  # The C library has iconv. But where GNU libiconv is installed its header comes first, which FindIconv overlooks.
  find_library(ICONV_LIBRARY iconv)
  if(ICONV_LIBRARY)
    set(DETR_ICONV ${ICONV_LIBRARY})
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/highway.cmake)
if(DETR_TABLES_ONLY)
  return()
endif()

# Torch's package turns this list into nvcc flags, and without one it probes for a GPU.
if(NOT DEFINED TORCH_CUDA_ARCH_LIST AND NOT DEFINED ENV{TORCH_CUDA_ARCH_LIST})
  set(TORCH_CUDA_ARCH_LIST "7.5;8.0;9.0+PTX")
endif()
find_package(Torch 2.10 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(TARGET torch_cuda)
  set(DETR_WITH_CUDA ON)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA_STANDARD 17)  # Debian 12's CMake cannot ask nvcc for 20
  # libtorch holds NCCL's code, but c10d's header needs NCCL's, which PyTorch's wheels keep in a package beside.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${TORCH_INSTALL_PREFIX}/../nvidia/nccl/include)
  if(NCCL_INCLUDE_DIR)
    set(DETR_WITH_NCCL ON)
  endif()
else()
  set(DETR_WITH_CUDA OFF)
endif()

if(DETR_WITH_MPI)
  find_package(MPI COMPONENTS C)
  set(DETR_WITH_MPI ${MPI_FOUND})
endif()

if(DETR_WITH_DLIB)
  find_package(dlib REQUIRED)
endif()

# at::parallel_for is silently serial without OpenMP, which Torch's package does not ask for.
add_library(detr_torch INTERFACE)
target_link_libraries(detr_torch INTERFACE torch OpenMP::OpenMP_CXX)
# The PyTorch wheel exports a copy of std::filesystem::remove_all that crashes. The real one must be found first.
target_link_options(detr_torch INTERFACE LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state)
if(DETR_WITH_CUDA)
  # The linker would check libtorch against a toolkit's older NCCL, though the wheel's own is the one that is loaded.
  target_link_options(detr_torch INTERFACE LINKER:--allow-shlib-undefined)
endif()
# PyTorch's own builds bring fmt's headers, of another version than the library found above may be.
target_compile_definitions(detr_torch INTERFACE FMT_HEADER_ONLY)
