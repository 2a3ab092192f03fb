detr_library(detr_base
  SOURCES checksum.cpp csv.cpp files.cpp json.cpp log.cpp messages.cpp resources.cpp settings.cpp text.cpp unicode.cpp
          unfinished.cpp
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE Crc32c::crc32c ${DETR_ICONV})
