set(plain_sources hub_config.cpp)
set(tensor_sources architecture.cpp converter.cpp criterion.cpp mask_head.cpp network.cpp)
