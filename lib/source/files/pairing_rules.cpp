// Removes a paired folder and a suffix from a path.
#include "source/files/pairing_rules.h"

#include "formats/common/text.h"
#include "source/files/file_names.h"

namespace shard {

PairingRules::PairingRules(const SourceLayout& layout, bool drops_parents)
    : drops_parents_(drops_parents) {
  const auto add = [](Rules& rules, const std::pair<std::string, std::string>& typed) {
    PairingRule& rule = rules.emplace_back();
    rule.text = ascii_lower(to_nfc(typed.first));
    rule.field = as_field(typed.second).value_or("");
  };
  for (const auto& folder : layout.folders) add(folders_, folder);
  auto suffixes = layout.suffixes;
  std::ranges::stable_sort(suffixes, std::greater(),
                           [](const auto& rule) { return rule.first.size(); });
  for (const auto& suffix : suffixes) add(suffixes_, suffix);
}

void PairingRules::PairingRule::mark(PairedName& name) const {
  if (!field.empty()) name.field = field;
  name.fits_a_rule = true;
  if (!is_used) is_used = true;  // most calls only read, so the threads share the cache line
}

std::vector<std::string> PairingRules::unused() const {
  std::vector<std::string> texts;
  for (const Rules* rules : {&folders_, &suffixes_}) {
    for (const PairingRule& rule : *rules) {
      if (!rule.is_used) texts.push_back(rule.text);
    }
  }
  return texts;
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
    const auto rule = std::ranges::find(folders_, folder, &PairingRule::text);
    if (rule != folders_.end()) {
      const std::size_t first = drops_parents_ ? 0 : begin;
      name.path.erase(first, end - first);
      rule->mark(name);
      return;
    }
    end = begin;
  }
}

void PairingRules::remove_suffix(PairedName& name) const {
  if (suffixes_.empty()) return;
  const std::string_view stem = split_name(name.path).stem;
  const std::string own = ascii_lower(base_name(stem));
  for (const PairingRule& rule : suffixes_) {
    if (own.size() <= rule.text.size() || !own.ends_with(rule.text)) continue;
    name.path.erase(stem.size() - rule.text.size(), rule.text.size());
    rule.mark(name);
    return;
  }
}

}  // namespace shard
