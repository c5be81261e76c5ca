# The servers of `./dev s3` and `./dev bench`, and the client that the benchmark compares with.
channels: [conda-forge]
dependencies: [minio-server=2025.01.20.14.49.07, garage=2.2.0, s5cmd=2.3.0]
