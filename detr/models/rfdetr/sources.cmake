set(plain_sources hub_config.cpp)
set(tensor_sources architecture.cpp converter.cpp criterion.cpp network.cpp)
