// Parses labels, and renumbers those of datasets whose classes differ.
#include "loader/labels.h"

#include <fmt/format.h>

#include <charconv>

#include "base/wording.h"
#include "formats/table/csv.h"

namespace shard::loading {

void parse_label(SampleRef& ref, const DatasetList& datasets) {
  const auto fail = [&](const std::string& why) {
    ref.error = std::make_shared<const Error>(ErrorKind::data, ref.where(),
                                              why + ". Fix the label, or pass fields= without cls");
  };
  std::string_view text = ref.chunk->find(ref.sample, "cls").value_or("-1");
  text = csv::trimmed(text.substr(0, text.find_last_not_of("\r\n") + 1));
  const auto [end, error] = std::from_chars(text.begin(), text.end(), ref.label);
  if (error != std::errc() || end != text.end()) {
    fail("this sample's cls is not an integer");
    return;
  }
  const std::size_t classes = ref.chunk->catalog->manifest().classes.size();
  if (ref.label < 0 || classes == 0) return;
  const auto stored = static_cast<std::size_t>(ref.label);
  const std::span<const std::int64_t> map = datasets.label_map(ref.chunk->dataset);
  if (stored < map.size()) {
    ref.label = map[stored];
  } else if (stored >= classes && stored < datasets.classes().size()) {
    fail(
        fmt::format("this sample's cls is {}, but its dataset has {}, so it would be taken for a "
                    "class of another dataset",
                    stored, counted(classes, "class")));
  }
}

}  // namespace shard::loading
