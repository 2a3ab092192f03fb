set(tensor_sources backbones.cpp resnet.cpp)
