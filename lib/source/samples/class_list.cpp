// Finds classes by name or number, and numbers them once all are known.
#include "source/samples/class_list.h"

#include <algorithm>
#include <utility>

#include "formats/common/text.h"

namespace shard {
namespace {

std::vector<ClassEntry> entries_of_names(const std::vector<std::string>& names) {
  std::vector<ClassEntry> entries;
  for (std::uint64_t number = 0; number < names.size(); ++number) {
    if (!is_unused_class(names[number], number)) entries.push_back({names[number], number});
  }
  if (entries.size() == names.size()) {
    for (ClassEntry& entry : entries) entry.id.reset();
  }
  return entries;
}

/// Compares runs of digits as numbers, and all else as bytes.
bool is_naturally_before(std::string_view a, std::string_view b) {
  const auto take_number = [](std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of('0'), text.size()));
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return std::pair(digits.size(), digits);
  };
  while (!a.empty() && !b.empty()) {
    if (is_ascii_digit(a[0]) && is_ascii_digit(b[0])) {
      if (const auto x = take_number(a), y = take_number(b); x != y) return x < y;
    } else if (a[0] == b[0]) {
      a.remove_prefix(1);
      b.remove_prefix(1);
    } else {
      break;
    }
  }
  return a < b;
}

}  // namespace

ClassList::ClassList(std::vector<ClassEntry> given, bool is_partial)
    : given_(std::move(given)), is_partial_(is_partial), has_samples_(given_.size()) {
  std::size_t numeric_names = 0;
  for (std::uint32_t class_id = 0; class_id < given_.size(); ++class_id) {
    const ClassEntry& entry = given_[class_id];
    numeric_names += as_integer(entry.name) ? 1U : 0U;
    if (entry.id) by_listed_id_[*entry.id] = class_id;
    add_first_word(entry.name, class_id);
    add_first_word(entry.line, class_id);
    add_first_word(entry.code, class_id);
  }
  for (const auto text : {&ClassEntry::line, &ClassEntry::name}) {
    for (std::uint32_t class_id = 0; class_id < given_.size(); ++class_id) {
      if (!(given_[class_id].*text).empty()) class_ids_[given_[class_id].*text] = class_id;
    }
  }
  has_numeric_name_ = by_listed_id_.empty() ? numeric_names > 0 : numeric_names == given_.size();
}

ClassList::ClassList(const std::vector<std::string>& known, bool is_open, ClassOrder order)
    : ClassList(entries_of_names(known), is_open) {
  is_open_ = is_open;
  order_ = order;
}

/// The word counts only if it is an identifier: `tiger` must not match `tiger shark`.
void ClassList::add_first_word(std::string_view text, std::uint32_t class_id) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t,"));
  if (std::ranges::none_of(word, is_ascii_digit) || as_integer(word)) return;
  const auto entry = class_ids_.emplace(word, class_id).first;
  if (entry->second != class_id) entry->second.reset();
}

std::optional<std::uint32_t> ClassList::find(std::string_view name) {
  if (const auto found = class_ids_.find(name); found != class_ids_.end()) {
    if (found->second && *found->second < given_.size()) {
      const ClassEntry& entry = given_[*found->second];
      names_are_lines_ = names_are_lines_ || (name == entry.line && name != entry.name);
    }
    return found->second;
  }
  if (!by_listed_id_.empty() && !has_numeric_name_) {
    if (const auto class_id = at(parse_unsigned(name).value_or(UINT64_MAX))) return class_id;
  }
  if (is_given() && !is_open_) return std::nullopt;
  // A manifest stores its class names as valid UTF-8.
  if (const auto found = class_ids_.find(valid_utf8(name)); is_open_ && found != class_ids_.end())
    return found->second;
  has_samples_.push_back(false);
  return class_ids_.emplace(name, static_cast<std::uint32_t>(has_samples_.size() - 1))
      .first->second;
}

std::optional<std::uint32_t> ClassList::at(std::uint64_t number) {
  was_found_by_number_ = true;
  if (by_listed_id_.empty()) {
    return number < given_.size() ? std::optional(static_cast<std::uint32_t>(number))
                                  : std::nullopt;
  }
  const auto found = by_listed_id_.find(number);
  return found == by_listed_id_.end() ? std::nullopt : std::optional(found->second);
}

std::uint64_t ClassList::first_number() const {
  return by_listed_id_.empty() ? 0 : by_listed_id_.begin()->first;
}

std::uint64_t ClassList::last_number() const {
  return by_listed_id_.empty() ? given_.size() - 1 : by_listed_id_.rbegin()->first;
}

void ClassList::ignore_ids() {
  by_listed_id_.clear();
  for (ClassEntry& entry : given_) {
    entry.id.reset();
    if (!entry.line.empty()) entry.name = entry.line;
  }
}

std::vector<std::string> ClassList::finish() {
  if (names_are_lines_) ignore_ids();
  std::vector<std::string> names = names_by_number(given_);
  labels_.resize(has_samples_.size());
  for (std::uint32_t class_id = 0; class_id < given_.size(); ++class_id)
    labels_[class_id] = static_cast<std::uint32_t>(given_[class_id].id.value_or(class_id));

  std::vector<std::pair<std::string_view, std::uint32_t>> others;
  for (const auto& [name, class_id] : class_ids_) {
    if (class_id && *class_id >= given_.size()) others.emplace_back(name, *class_id);
  }
  if (order_ == ClassOrder::natural)
    std::ranges::stable_sort(others, is_naturally_before, [](const auto& c) { return c.first; });
  for (const auto& [name, class_id] : others) {
    labels_[class_id] = static_cast<std::uint32_t>(names.size());
    names.emplace_back(name);
  }

  if (is_partial_ || (is_given() && std::ranges::find(has_samples_, true) == has_samples_.end()))
    return names;
  std::vector<bool> is_empty(names.size());
  for (std::uint32_t class_id = 0; class_id < labels_.size(); ++class_id)
    is_empty[label(class_id)] = !has_samples_[class_id];
  for (std::size_t number = 0; number < names.size(); ++number) {
    if (is_empty[number]) without_samples_.push_back(names[number]);
  }
  return names;
}

}  // namespace shard
