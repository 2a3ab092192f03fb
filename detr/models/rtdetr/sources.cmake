set(plain_sources hub_config.cpp)
set(tensor_sources architecture.cpp network.cpp)
