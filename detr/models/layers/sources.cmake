set(tensor_sources conv_relu.cpp network.cpp pixels.cpp)
