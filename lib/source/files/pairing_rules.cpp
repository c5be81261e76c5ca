// Removes a paired folder and a suffix from a path.
#include "source/files/pairing_rules.h"

#include "formats/common/text.h"
#include "source/files/file_names.h"

namespace shard {

PairingRules::PairingRules(const SourceLayout& layout, bool drops_parents)
    : folders_(layout.folders), suffixes_(layout.suffixes), drops_parents_(drops_parents) {
  for (Rules* rules : {&folders_, &suffixes_}) {
    for (auto& [text, field] : *rules) {
      text = ascii_lower(to_nfc(text));
      field = as_field(field).value_or("");
    }
  }
  std::ranges::stable_sort(suffixes_, std::greater(),
                           [](const auto& rule) { return rule.first.size(); });
}

PairingRules::PairedName PairingRules::apply(std::string_view path) const {
  PairedName name{to_nfc(path)};
  remove_folder(name);
  remove_suffix(name);
  return name;
}

void PairingRules::remove_folder(PairedName& name) const {
  if (folders_.empty()) return;
  const std::string lower = '/' + ascii_lower(name.path);
  for (std::size_t end = lower.rfind('/'); end > 0;) {
    const std::size_t begin = lower.rfind('/', end - 1);
    const std::string_view folder = std::string_view(lower).substr(begin + 1, end - begin - 1);
    const auto rule = std::ranges::find(folders_, folder, &Rules::value_type::first);
    if (rule != folders_.end()) {
      const std::size_t first = drops_parents_ ? 0 : begin;
      name.path.erase(first, end - first);
      name.field = rule->second;
      return;
    }
    end = begin;
  }
}

void PairingRules::remove_suffix(PairedName& name) const {
  if (suffixes_.empty()) return;
  const std::string_view stem = split_name(name.path).stem;
  const std::string own = ascii_lower(base_name(stem));
  for (const auto& [suffix, field] : suffixes_) {
    if (own.size() <= suffix.size() || !own.ends_with(suffix)) continue;
    name.path.erase(stem.size() - suffix.size(), suffix.size());
    if (!field.empty()) name.field = field;
    return;
  }
}

}  // namespace shard
