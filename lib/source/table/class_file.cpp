// Reads and validates the list of class names that --classes names.

#include <set>

#include "base/wording.h"
#include "formats/common/text.h"
#include "formats/table/csv.h"
#include "source/table/table.h"

namespace shard::table {

std::vector<std::string> read_class_file(const Path& path, const TextContext& context) {
  constexpr std::size_t max_name_bytes = 4096;
  const FileRange text =
      decode_text(FileRange::open(context.job, path, context.scratch_folder), context);

  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    name = csv::unquoted(name);
    if (!name.empty()) names.push_back(to_nfc(name));
    if (names.size() > max_classes)
      refuse_text(text, message("it is past the limit of {} classes", with_commas(max_classes)));
  };

  if (ascii_lower(path.extension().native()) == ".json") {
    read_json(context.job, text, json::JsonShape::container, [&](const json::JsonRecord& record) {
      if (!record.section.empty() || record.members.size() != 1)
        refuse_text(text, "it is not a list of names; write one name on each line");
      add(record.members[0].text);
      return true;
    });
  } else {
    for_each_line(context.job, text, "\r\n", max_name_bytes, add);
  }

  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second)
      refuse_text(text,
                  message("it names the class '{}' twice; give each a name of its own", name));
  }
  if (names.empty()) refuse_text(text, "it names no class; write one name on each line");
  return names;
}

std::vector<ClassEntry> read_class_entries(const Path& path, const TextContext& context) {
  std::vector<ClassEntry> entries;
  for (std::string& name : read_class_file(path, context)) entries.push_back({std::move(name)});
  return entries;
}

}  // namespace shard::table
