"""`local:` models: finding or making a GGUF file, and running it with llama.cpp."""
