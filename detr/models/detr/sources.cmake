set(plain_sources hub_config.cpp options.cpp published.cpp tatr_config.cpp)
set(tensor_sources architecture.cpp converter.cpp network.cpp tensor_names.cpp transformer.cpp)
