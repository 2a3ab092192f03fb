set(tensor_sources architecture.cpp dinov2.cpp feature_cache.cpp network.cpp)
