// Times cold, shuffled epochs of the C++ Loader without decoding:
// load_epochs bypass|default EPOCHS DATASET...
// Prints each epoch's samples, seconds and bytes from storage.
#include <fcntl.h>
#include <shard/loader.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

namespace {

long storage_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_inblock * 512;  // NOLINT(*-union-access): glibc's declaration
}

void evict_shards(const std::filesystem::path& folder) {
  const shard::Dataset dataset(folder);
  for (const shard::ShardInfo& shard : dataset.info().shards) {
    const int file = open((folder / shard.name).c_str(), O_RDONLY | O_CLOEXEC);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    close(file);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: load_epochs bypass|default EPOCHS DATASET...");
  shard::LoaderOptions options{.batch_size = 64};
  if (std::string_view(argv[1]) == "bypass") options.bypass_cache = true;
  for (int i = 3; i < argc; ++i) options.datasets.push_back({argv[i]});
  shard::Loader loader(options);
  while (loader.epoch() < std::stoul(argv[2])) {
    for (const shard::LoaderSource& source : options.datasets) evict_shards(source.folder);
    const long bytes_before = storage_bytes();
    const auto start = std::chrono::steady_clock::now();
    std::size_t samples = 0;
    while (const std::optional<shard::Batch> batch = loader.next()) samples += batch->size();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::cout << samples << ' ' << taken.count() << ' ' << storage_bytes() - bytes_before << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
