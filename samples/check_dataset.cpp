// Checks a dataset and lists what was found: check_dataset DATASET
#include <shard/check.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: check_dataset DATASET\n";
    return 2;
  }
  try {
    const shard::CheckResult result = shard::check({.inputs = {argv[1]}});
    for (const shard::Finding& finding : result.findings.listed) {
      std::cout << finding.code << " at " << to_string(finding.where) << '\n';
    }
    std::cout << result.samples << " samples, " << (result.ok() ? "sound" : "damaged") << '\n';
    return result.ok() ? 0 : 1;
  } catch (const shard::Error& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
