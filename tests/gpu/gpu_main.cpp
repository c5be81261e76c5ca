// main() of the tests that need a real GPU. They are skipped where there is none.
#include <cstdio>

#include "gpu/jpeg_decoder.h"
#include "support/catch_session.h"

namespace {

/// The exit code that automake and CTest's SKIP_RETURN_CODE take for a skipped test.
constexpr int exit_skipped = 77;

/// Loading the real libraries can be tested without a GPU.
int load_libraries() try {
  shard::gpu::load_nvjpeg();
  shard::gpu::load_cufile();
  std::puts("nvJPEG and cuFile load, and have every function that is called");
  return 0;
} catch (const shard::Error& error) {
  std::puts(error.what());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == "--load-libraries") return load_libraries();
  const shard::gpu::GpuList found = shard::gpu::find_gpus();
  if (found.gpus.empty()) {
    std::printf("SKIPPED: the GPU tests need a GPU, but %s\n", found.why_none.c_str());
    return exit_skipped;
  }
  return shard::test::run_tests(argc, argv);
}
