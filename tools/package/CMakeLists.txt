# The module behind detr_cpp. assemble.py makes the package of it.
set(ask "import importlib.util, pathlib, sysconfig, torch
# PyTorch's own builds bring pybind11's headers.
headers = (importlib.util.find_spec('pybind11') or torch.__spec__).origin
print(torch.__version__, pathlib.Path(torch.__file__).with_name('lib'), sysconfig.get_config_var('EXT_SUFFIX'),
      sysconfig.get_path('include'), pathlib.Path(headers).with_name('include'), sep=';', end='')")
execute_process(COMMAND ${DETR_PYTHON} -c "${ask}" OUTPUT_VARIABLE includes COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT includes torch_version torch_libraries suffix)
if(NOT torch_version MATCHES "^${Torch_VERSION_MAJOR}\\.${Torch_VERSION_MINOR}\\.")
  message(FATAL_ERROR "${DETR_PYTHON} has torch ${torch_version}, and this build has libtorch ${Torch_VERSION}.")
endif()

add_library(detr_python MODULE EXCLUDE_FROM_ALL
  native/calls.cpp native/detectors.cpp native/lists.cpp native/module.cpp native/operations.cpp native/tables.cpp)
detr_defaults(detr_python)
set_target_properties(detr_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX ${suffix} CXX_VISIBILITY_PRESET hidden)
target_include_directories(detr_python SYSTEM PRIVATE ${includes})
target_link_libraries(detr_python PRIVATE detr_commands detr::detr CLI11::CLI11 opencv_imgproc)
# Only the module's entry is exported, so that nothing of ours takes the place of another package's.
target_link_options(detr_python PRIVATE ${torch_libraries}/libtorch_python.so LINKER:--exclude-libs,ALL)
file(GENERATE OUTPUT assemble.json CONTENT
  "{\"module\": \"$<TARGET_FILE:detr_python>\", \"version\": \"${PROJECT_VERSION}\", \"pdfium\": \"${DETR_PDFIUM}\",
    \"torch\": \"${Torch_VERSION_MAJOR}.${Torch_VERSION_MINOR}\"}")
