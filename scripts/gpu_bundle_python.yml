# The Python that the GPU bundle's module is compiled for, on a machine that does not have it.
channels: [conda-forge]
dependencies: [python=3.12]
