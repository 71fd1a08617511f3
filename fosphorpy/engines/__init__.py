"""Samples in, statistics out: one engine, over an OpenCL or an FFTW backend."""
