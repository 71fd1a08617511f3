"""The backend that runs the kernels in kernels/."""
