// Creates, reads and removes the files and folders that tests use.
#include "support/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>

#include "formats/tar/header.h"

namespace shard::test {

TempFolder::TempFolder(Place place) {
  const bool in_memory = place == Place::memory && access("/dev/shm", W_OK) == 0;
  std::string name = (in_memory ? "/dev/shm" : temporary_folder()) / "shard-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw io_error(name, "create it", errno);
  path_ = name;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string noise(std::size_t bytes, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string text(round_up(bytes, 8), '\0');
  for (std::size_t at = 0; at < text.size(); at += 8) {
    const std::uint64_t word = random() | 0x0202020202020202;
    std::memcpy(&text[at], &word, 8);
  }
  text.resize(bytes);
  return text;
}

Tree make_tree(std::size_t samples, std::size_t max_bytes, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Tree tree;
  for (std::size_t i = 0; i < samples; ++i) {
    const std::size_t any = random() % max_bytes;
    const std::size_t size = i % 2 == 0 ? any : round_up(any, tar::block_bytes) + (i % 3);
    const std::string stem = "c" + std::to_string(i % 3) + "/s" + std::to_string(i);
    tree[stem + ".bin"] = noise(size, random());
    tree[stem + ".txt"] = i % 7 == 0 ? "" : "caption " + std::to_string(i);
  }
  return tree;
}

void save(const Path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  // Rewriting in place would make ext4 flush the file on each close.
  remove_file(path);
  File::create(path).write(0, as_bytes(content));
}

void save(const Path& folder, const Tree& tree) {
  for (const auto& [path, content] : tree) save(folder / path, content);
}

std::string slurp(const Path& path) {
  const File file = File::open(path);
  return file.read_text(0, file.size());
}

Tree slurp_tree(const Path& folder) {
  Tree tree;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      tree[entry.path().lexically_relative(folder)] = slurp(entry.path());
  }
  return tree;
}

std::string tar_member(std::string_view name, std::string_view payload) {
  std::string member(tar::member_bytes(payload.size()), '\0');
  tar::write_header(reinterpret_cast<std::byte*>(member.data()), name, payload.size());
  payload.copy(member.data() + tar::block_bytes, payload.size());
  return member;
}

std::optional<Error> error_of(const std::function<void()>& call) {
  try {
    call();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace shard::test
