set(tensor_sources backbones.cpp dinov2.cpp hgnet.cpp resnet.cpp)
