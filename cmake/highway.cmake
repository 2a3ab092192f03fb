# Highway, found, or else fetched and linked in.
find_package(hwy 1.1 CONFIG QUIET)
if(NOT hwy_FOUND)
  block(SCOPE_FOR VARIABLES)
    include(FetchContent)
    # So that its options, and its cache entries, give way to these values.
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
    foreach(part CONTRIB EXAMPLES INSTALL TESTS)
      set(HWY_ENABLE_${part} OFF)
    endforeach()
    set(HWY_FORCE_STATIC_LIBS ON)
    FetchContent_Declare(highway GIT_REPOSITORY https://github.com/google/highway GIT_TAG 1.2.0 GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(highway)
  endblock()
  if(NOT TARGET hwy::hwy)
    add_library(hwy::hwy ALIAS hwy)
  endif()
endif()

# One build of each vector kernel for AVX-512, AVX2, SSE4 and NEON, and a baseline. The kernels keep arrays of
# vectors, which the scalable instruction sets do not allow.
add_library(detr_highway INTERFACE)
target_link_libraries(detr_highway INTERFACE hwy::hwy)
target_compile_definitions(detr_highway INTERFACE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|(HWY_AVX3-1)|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
