set(tensor_sources architecture.cpp consensus.cpp feature_cache.cpp network.cpp)
