set(tensor_sources architecture.cpp)
