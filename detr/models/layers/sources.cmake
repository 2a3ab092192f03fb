set(tensor_sources conv_norm.cpp conv_relu.cpp dense.cpp network.cpp pixels.cpp)
