set(plain_sources hub_config.cpp)
set(tensor_sources architecture.cpp criterion.cpp edges.cpp network.cpp)
