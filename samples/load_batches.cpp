// Feeds one rank's training loop, and resumes from a checkpoint if there is one:
// load_batches DATASET CHECKPOINT EPOCHS [RANK WORLD_SIZE]
#include <shard/loader.h>

#include <fstream>
#include <iostream>
#include <iterator>

int main(int argc, char** argv) {
  if (argc != 4 && argc != 6) {
    std::cerr << "usage: load_batches DATASET CHECKPOINT EPOCHS [RANK WORLD_SIZE]\n";
    return 2;
  }
  try {
    const shard::ImageDecoding decode{
        .framing = shard::RandomResizedCrop{.size = {224, 224}},
        .flip = true,
        .normalize = shard::Normalization{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}},
        .channels_first = true};
    shard::Loader loader({.datasets = {{argv[1]}},
                          .batch_size = 32,
                          .decode = decode,
                          .parse_labels = true,
                          .rank = argc == 6 ? std::stoul(argv[4]) : 0,
                          .world_size = argc == 6 ? std::stoul(argv[5]) : 1});
    if (std::ifstream saved{argv[2]})
      loader.load_state(std::string(std::istreambuf_iterator<char>(saved), {}));

    while (loader.epoch() < std::stoul(argv[3])) {
      const std::uint64_t epoch = loader.epoch();
      while (const std::optional<shard::Batch> batch = loader.next()) {
        // A model would take these: floats shaped (batch->size(), 3, 224, 224).
        const auto* images = reinterpret_cast<const float*>(batch->images().data());
        std::cout << "epoch " << epoch << ": " << batch->size() << " images, first "
                  << batch->key(0) << " of class " << batch->label(0) << ", value " << images[0]
                  << '\n';
      }
      // A state can be saved after any batch.
      if (!(std::ofstream(argv[2]) << loader.state() << std::flush))
        throw std::runtime_error("cannot write the checkpoint");
    }
    for (const shard::Finding& warning : loader.warnings()) std::cerr << warning.message << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
