// Reads every member of a labelled dataset, verified, and totals each class: read_samples DATASET
#include <shard/dataset.h>
#include <shard/error.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: read_samples DATASET\n";
    return 2;
  }
  try {
    const shard::Dataset dataset(argv[1]);
    std::map<std::string, std::size_t> bytes_by_class;
    dataset.for_each([&](const shard::Sample& sample) {
      const shard::Member* label = sample.find("cls");
      const std::string name =
          label != nullptr ? dataset.info().classes.at(std::stoul(dataset.read(sample, *label)))
                           : "unlabelled";
      for (const shard::Member& member : sample.members) {
        if (&member != label) bytes_by_class[name] += dataset.read(sample, member).size();
      }
    });
    for (const auto& [name, bytes] : bytes_by_class) std::cout << name << ' ' << bytes << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
