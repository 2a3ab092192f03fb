set(tensor_sources architecture.cpp cells.cpp criterion.cpp cuts.cpp decoder.cpp encoder.cpp network.cpp targets.cpp)
