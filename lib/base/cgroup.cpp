// Finds the process's cgroups through /proc/self/cgroup.
#include "base/cgroup.h"

#include <fmt/format.h>

#include <fstream>

namespace shard {

std::vector<std::string> cgroup_folders(std::string_view controller, const std::string& root) {
  std::vector<std::string> folders;
  std::ifstream memberships(root + "/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // Each line is ID:CONTROLLERS:PATH, with no controllers named for v2.
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool is_v2 = controllers.empty();
    if (!is_v2 &&
        (',' + controllers + ',').find(fmt::format(",{},", controller)) == std::string::npos)
      continue;
    const std::string mount = fmt::format("{}/sys/fs/cgroup/{}", root, is_v2 ? "" : controller);
    // A container often sees its own group at the top of the mount, so every ancestor is tried.
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      folders.push_back(mount + path);
      if (path.find('/') == std::string::npos) break;
    }
  }
  return folders;
}

}  // namespace shard
