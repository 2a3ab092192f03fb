set(plain_sources hub_config.cpp options.cpp)
set(tensor_sources attention_layers.cpp converter.cpp criterion.cpp denoising.cpp encoder.cpp network.cpp)
