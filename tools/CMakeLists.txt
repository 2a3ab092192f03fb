if(DETR_WITH_OPENCV)
  add_executable(detr_cli common.cpp data_convert.cpp data_synth.cpp eval.cpp main.cpp predict.cpp train.cpp)
  target_link_libraries(detr_cli PRIVATE detr_library CLI11::CLI11)
  target_compile_options(detr_cli PRIVATE -O1)  # nothing here is hot, and CLI11 is slow to optimise
  set_target_properties(detr_cli PROPERTIES OUTPUT_NAME detr)
  set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS "DETR_VERSION=\"${PROJECT_VERSION}\"")
  detr_defaults(detr_cli)
endif()
