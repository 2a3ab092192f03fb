# The files of page/ are built into the program.
file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
detr_embed(generated/review_page.inc FILENAME ${page_files})

detr_library(detr_review_command SOURCES command.cpp server.cpp page_files.cpp
             PRIVATE detr_review CLI11::CLI11)
target_include_directories(detr_review_command PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(detr_review_command SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
detr_compile_apart(detr_review_command)
