set(tensor_sources attention.cpp conv_norm.cpp conv_relu.cpp dense.cpp network.cpp pixels.cpp)
