set(tensor_sources architecture.cpp feature_cache.cpp network.cpp)
