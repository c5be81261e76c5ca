// Packs a folder of class folders: pack_folder SOURCE OUTPUT
#include <shard/pack.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: pack_folder SOURCE OUTPUT\n";
    return 2;
  }
  try {
    const shard::PackResult result =
        shard::pack({.sources = {argv[1]}, .output = argv[2], .labels_from_dirs = true});
    std::cout << result.dataset.samples << " samples in " << result.dataset.shards.size()
              << " shards, " << result.dataset.skipped << " skipped\n";
    return 0;
  } catch (const shard::Error& error) {
    std::cerr << error.what() << '\n';
    return error.kind() == shard::ErrorKind::data ? 1 : 2;
  }
}
