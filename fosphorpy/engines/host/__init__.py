"""The engine that needs no OpenCL."""
